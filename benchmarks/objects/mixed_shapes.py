"""A list of objects of several classes: overriding, super(), properties and class constants."""
import math


class Shape:
    DENSITY = 1.5

    def __init__(self, size):
        self.size = size

    @property
    def mass(self):
        return self.DENSITY * self.area()

    def area(self):
        raise NotImplementedError


class Disc(Shape):
    def area(self):
        return math.pi * self.size**2


class Square(Shape):
    DENSITY = 2

    def area(self):
        return self.size * self.size


class Frame(Square):
    def __init__(self, size, hole):
        super().__init__(size)
        self.hole = hole

    def area(self):
        return super().area() - self.hole.area()


shapes = [(Disc(i / 7), Square(i), Frame(i + 1.0, Disc(i / 3)))[i % 3] for i in range(900)]
total, framed = 0.0, 0
for step in range(6000):
    for shape in shapes:
        total += shape.mass / (step + 1)
        if isinstance(shape, Frame):
            framed += 1
print(total, framed)
