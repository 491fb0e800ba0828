"""The area of the Mandelbrot set: sums over pixels whose inner loops differ in length."""

WIDTH, HEIGHT, LIMIT = 900, 600, 400


def escape_time(real, imaginary):
    x = y = 0.0
    steps = 0
    while steps < LIMIT and x * x + y * y <= 4.0:
        x, y = x * x - y * y + real, 2.0 * x * y + imaginary
        steps += 1
    return steps


def main():
    inside = total_steps = 0
    for pixel in range(WIDTH * HEIGHT):
        real = -2.0 + 3.0 * (pixel % WIDTH) / WIDTH
        imaginary = -1.25 + 2.5 * (pixel // WIDTH) / HEIGHT
        steps = escape_time(real, imaginary)
        total_steps += steps
        if steps == LIMIT:
            inside += 1
    print(f"{inside} of {WIDTH * HEIGHT} pixels are inside, after {total_steps} steps")
    print("area:", 3.0 * 2.5 * inside / (WIDTH * HEIGHT))


if __name__ == "__main__":
    main()
