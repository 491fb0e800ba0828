"""Short-lived objects made by overloaded operators."""


class Vec:
    __slots__ = ("x", "y")

    def __init__(self, x, y):
        self.x, self.y = x, y

    def __add__(self, other):
        return Vec(self.x + other.x, self.y + other.y)

    def __mul__(self, factor):
        return Vec(self.x * factor, self.y * factor)

    __rmul__ = __mul__

    def __abs__(self):
        return (self.x * self.x + self.y * self.y) ** 0.5


place, speed = Vec(1.0, 0.0), Vec(0.0, 1.1)
for step in range(1_500_000):
    speed = speed + place * (-0.001 / abs(place) ** 3)
    place += 0.001 * speed
print(place.x, place.y, abs(speed))
