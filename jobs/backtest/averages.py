"""A module of the job's own, which travels to the workers with the script."""


def moving_average(values, day, window):
    total = 0.0
    for earlier in range(day - window + 1, day + 1):
        total += values[earlier]
    return total / window
