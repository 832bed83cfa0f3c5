"""Resource allocation as textbooks write it: one record for each pair of neighbours."""

import heapq
import itertools

from mrjob.job import MRJob
from mrjob.step import MRStep


class TextbookRA(MRJob):
    def steps(self):
        return [
            MRStep(mapper=self.both_directions, reducer=self.pairs),
            MRStep(reducer=self.total),
            MRStep(reducer=self.best),
        ]

    def both_directions(self, _, line):
        u, v = map(int, line.split())
        yield u, v
        yield v, u

    def pairs(self, z, neighbours):
        neighbours = sorted(set(neighbours))
        for v in neighbours:
            yield sorted((z, v)), None  # marks an existing link
        for pair in itertools.combinations(neighbours, 2):
            yield pair, 1 / len(neighbours)

    def total(self, pair, shares):
        shares = list(shares)
        if None not in shares:
            yield pair[0], (sum(shares), pair[1])
            yield pair[1], (sum(shares), pair[0])

    def best(self, u, scored):
        yield u, heapq.nlargest(10, scored)


if __name__ == "__main__":
    TextbookRA.run()
