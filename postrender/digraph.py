"""Graph algorithms over integer nodes. None recurses, so a long chain cannot exhaust the stack."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence

Edges = Mapping[int, Sequence[int]]


def components(nodes: Iterable[int], edges: Edges) -> list[list[int]]:
    """Strongly connected components (Tarjan), each after all those that it has edges to."""
    found: list[list[int]] = []
    index: dict[int, int] = {}
    low: dict[int, int] = {}
    stack: list[int] = []
    for root in nodes:
        if root in index:
            continue
        index[root] = low[root] = len(index)
        stack.append(root)
        work = [(root, iter(edges.get(root, ())))]
        while work:
            node, rest = work[-1]
            for following in rest:
                if following not in index:
                    index[following] = low[following] = len(index)
                    stack.append(following)
                    work.append((following, iter(edges.get(following, ()))))
                    break
                if following in low:
                    low[node] = min(low[node], index[following])
            else:
                work.pop()
                if work:
                    low[work[-1][0]] = min(low[work[-1][0]], low[node])
                if low[node] == index[node]:
                    component = []
                    while node in low:
                        component.append(stack.pop())
                        del low[component[-1]]
                    found.append(component)
    return found


def component_numbers(nodes: Iterable[int], edges: Edges) -> dict[int, int]:
    return {node: number for number, members in enumerate(components(nodes, edges)) for node in members}


def reachable(starts: Iterable[int], edges: Edges) -> set[int]:
    """The starts, and every node that a path leads to from them."""
    seen = set(starts)
    work = list(seen)
    while work:
        for following in edges.get(work.pop(), ()):
            if following not in seen:
                seen.add(following)
                work.append(following)
    return seen


def shortest_path(start: int, goal: int, edges: Edges) -> list[int]:
    """Both ends included; empty if there is none."""
    previous = {start: start}
    work = deque([start])
    while work and goal not in previous:
        node = work.popleft()
        for following in edges.get(node, ()):
            if following not in previous:
                previous[following] = node
                work.append(following)
    path = [goal] if goal in previous else []
    while path and path[-1] != start:
        path.append(previous[path[-1]])
    return path[::-1]


def path_from_both_ends(start: int, goal: int, edges: Edges, reverse: Edges) -> list[int]:
    """As `shortest_path`. The end with fewer edges goes on, so one hub's thousands are never walked."""
    ways, trees, fronts = (edges, reverse), ({start: start}, {goal: goal}), [[start], [goal]]
    met = [start] if start == goal else []
    while not met and all(fronts):
        side = min((0, 1), key=lambda at: sum(len(ways[at].get(node, ())) for node in fronts[at]))
        tree, front, fronts[side] = trees[side], fronts[side], []
        for node in front:
            for following in ways[side].get(node, ()):
                if following not in tree:
                    tree[following] = node
                    fronts[side].append(following)
        met = [node for node in fronts[side] if node in trees[1 - side]]
    path = met[:1]
    for tree in trees:
        while path and tree[path[-1]] != path[-1]:
            path.append(tree[path[-1]])
        path = path[::-1] if tree is trees[0] else path
    return path
