"""The tree of `core/search.py`: a hash table of nodes, keyed by the searcher's observation, and their edges."""

import math

import numpy as np

from .jit.compiling import Array, Record, compiled, record
from .status import MAX_ACTIONS
from .streams import STREAM, scramble

MAX_DEPTH = 32
_MAX_NODES = 2**14
_EDGES_PER_NODE = 48
_EXPLORATION = 1.5  # The exploration constant of PUCT.

# In nodes and edges, `total` is the sum of the rewards of the simulations that passed through.
NODE = record(key=np.uint64, first_edge=np.int32, edge_count=np.int32, visits=np.float32, total=np.float32)
EDGE = record(prior=np.float32, visits=np.float32, total=np.float32)
TREE = record(
    stream=STREAM,
    nodes_used=np.int64,
    edges_used=np.int64,
    depth=np.int64,
    path_nodes=(np.int32, MAX_DEPTH),  # The nodes and edges of the current simulation's path, for `back_up`.
    path_edges=(np.int32, MAX_DEPTH),
    candidates=(np.int32, MAX_ACTIONS),  # Indices into the root's legal actions, sorted with the best first.
    scores=(np.float64, MAX_ACTIONS),
)


def allocate(budget: int) -> tuple[Array, Array, Array]:
    """Allocate the header, nodes and edges of a tree for `budget` simulations.

    The nodes are an open-addressing hash table, which is kept less than half full.
    """
    nodes = min(budget, _MAX_NODES)
    return np.zeros(1, TREE), np.zeros(2 * nodes + 1, NODE), np.empty(nodes * _EDGES_PER_NODE + MAX_ACTIONS, EDGE)


@compiled
def clear(tree: Record, nodes: Array) -> None:
    """Empty the tree for a new decision."""
    tree.nodes_used = tree.edges_used = 0
    for index in range(len(nodes)):
        nodes[index].edge_count = 0


@compiled
def find(nodes: Array, observation: Array, legal_count: int) -> int:
    """Return the index of an observation's node. If the node there has no edges, it is not in the tree yet."""
    key = np.uint64(legal_count)
    for index in range(len(observation)):
        if observation[index] != 0:
            key = scramble(key + np.uint64((index << 24) + int(observation[index] * 2**20)))
    place = np.int64(key % np.uint64(len(nodes)))
    while nodes[place].edge_count != 0 and (nodes[place].key != key or nodes[place].edge_count != legal_count):
        place = (place + 1) % len(nodes)
    nodes[place].key = key
    return int(place)


@compiled
def expand(tree: Record, nodes: Array, edges: Array, place: int, priors: Array, count: int) -> None:
    """Give the node at `place` an edge for each legal action, unless the tree is full."""
    if 2 * (tree.nodes_used + 1) > len(nodes) or tree.edges_used + count > len(edges):
        return
    node = nodes[place]
    node.first_edge = tree.edges_used
    node.edge_count = count
    node.visits = 1.0
    node.total = 0.0
    for index in range(count):
        edge = edges[node.first_edge + index]
        edge.prior = priors[index]
        edge.visits = 0.0
        edge.total = 0.0
    tree.nodes_used += 1
    tree.edges_used += count


@compiled
def descend(tree: Record, nodes: Array, edges: Array, place: int) -> int:
    """Select an edge by PUCT, add it to the path, and return its index among the node's edges.

    Every edge counts as having had one extra visit, with the node's mean value as its result.
    """
    node = nodes[place]
    mean = node.total / node.visits
    exploration_bonus = _EXPLORATION * math.sqrt(node.visits)
    best = 0
    best_score = -math.inf
    for index in range(node.edge_count):
        edge = edges[node.first_edge + index]
        score = (edge.total + mean + exploration_bonus * edge.prior) / (edge.visits + 1)
        if score > best_score:
            best = index
            best_score = score
    tree.path_nodes[tree.depth] = place
    tree.path_edges[tree.depth] = node.first_edge + best
    tree.depth += 1
    return best


@compiled
def back_up(tree: Record, nodes: Array, edges: Array, value: float) -> None:
    """Add a simulation's result to each node and edge on its path."""
    for level in range(tree.depth):
        node = nodes[tree.path_nodes[level]]
        edge = edges[tree.path_edges[level]]
        node.visits += 1
        node.total += value
        edge.visits += 1
        edge.total += value


@compiled
def rank_candidates(tree: Record, count: int) -> None:
    """Sort the first `count` candidates by their scores, the best first."""
    for placed in range(1, count):
        candidate = tree.candidates[placed]
        place = placed
        while place > 0 and tree.scores[tree.candidates[place - 1]] < tree.scores[candidate]:
            tree.candidates[place] = tree.candidates[place - 1]
            place -= 1
        tree.candidates[place] = candidate
