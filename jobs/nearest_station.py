"""Each home's nearest station: a search through lists, with results appended in order."""

import math
import random

REACH = 4.0


def scatter(count):
    return [random.uniform(0.0, 100.0) for _ in range(count)]


def main():
    random.seed(7)
    home_x, home_y = scatter(60_000), scatter(60_000)
    station_x, station_y = scatter(400), scatter(400)

    nearest = []
    out_of_reach = 0
    for home in range(len(home_x)):
        best, best_station = math.inf, -1
        for station in range(len(station_x)):
            dx = home_x[home] - station_x[station]
            dy = home_y[home] - station_y[station]
            squared = dx * dx + dy * dy
            if squared < best:
                best, best_station = squared, station
        nearest.append(best_station)
        if math.sqrt(best) > REACH:
            out_of_reach += 1

    print("stations of the first homes:", nearest[:8])
    print(f"{out_of_reach} homes are more than {REACH} km from a station")


if __name__ == "__main__":
    main()
