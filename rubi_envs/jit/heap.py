"""A heap of integers in an array, for compiled code that may not allocate. `heap[0]` is its length."""

from rubi_envs.jit.decorators import Array, inlined


@inlined
def push(heap: Array, value: int) -> None:
    heap[0] += 1
    place = heap[0]
    while place > 1 and heap[place // 2] > value:
        heap[place] = heap[place // 2]
        place //= 2
    heap[place] = value


@inlined
def pop(heap: Array) -> int:
    """Take out the smallest value."""
    smallest, value = heap[1], heap[heap[0]]
    heap[0] -= 1
    place = 1
    while 2 * place <= heap[0]:
        child = 2 * place + (2 * place < heap[0] and heap[2 * place + 1] < heap[2 * place])
        if heap[child] >= value:
            break
        heap[place] = heap[child]
        place = child
    heap[place] = value
    return smallest
