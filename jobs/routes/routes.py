"""The fewest roads from one town to every other that can be reached."""


def main(roads, start):
    sources, targets = roads["source"].tolist(), roads["target"].tolist()
    neighbours = [[] for _ in range(max(sources + targets) + 1)]
    for source, target in zip(sources, targets, strict=True):
        neighbours[source].append(target)
        neighbours[target].append(source)

    hops = {start: 0}
    queue = [start]
    for town in queue:
        for neighbour in neighbours[town]:
            if neighbour not in hops:
                hops[neighbour] = hops[town] + 1
                queue.append(neighbour)
    print(f"{len(hops)} towns within {hops[queue[-1]]} hops")
    return {"hops": hops}
