"""A binary search tree and a long linked list, built and walked by the loop."""


class Node:
    def __init__(self, key, before):
        self.key, self.before = key, before
        self.left = self.right = None


def height(node):
    return 0 if node is None else 1 + max(height(node.left), height(node.right))


root = newest = Node(500_000, None)
key = 1
for _ in range(500_000):
    key = key * 48271 % 1_000_003
    node, newest = root, Node(key, newest)
    while True:
        child = node.left if key < node.key else node.right
        if child is None:
            break
        node = child
    if key < node.key:
        node.left = newest
    else:
        node.right = newest
length = 0
while newest:
    length, newest = length + 1, newest.before
print(height(root), length)
