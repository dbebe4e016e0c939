"""The exploded supergraph by NumPy broadcasting and SciPy's conversion from coordinates to CSR.

That conversion adds up repeated entries, which the workload does not have.
"""

import numpy as np
from contender import Array, Run, digest, report, timed
from scipy.sparse import coo_array, csr_array


def explode(dimensions: Array, intra: Array, inter: Array, gens: Array, kills: Array) -> csr_array:
    procedures, blocks, facts = dimensions.tolist()
    # Blocks are numbered through all procedures.
    sources = np.concatenate([intra[:, 0] * blocks + intra[:, 1], inter[:, 0] * blocks + inter[:, 1]])
    targets = np.concatenate([intra[:, 0] * blocks + intra[:, 2], inter[:, 2] * blocks + inter[:, 3]])
    # Ordering the few block edges leaves nearly every row of the result sorted.
    order = np.lexsort((targets, sources))
    sources, targets, is_intra = sources[order], targets[order], order < len(intra)

    survives = np.ones((procedures * blocks, facts), bool)
    survives[kills[:, 0] * blocks + kills[:, 1], kills[:, 2]] = False
    passes = survives[sources]
    passes[~is_intra] = True
    fact = np.arange(facts, dtype=np.int32)
    rows = (sources[:, None] * facts + fact)[passes]
    columns = (targets[:, None] * facts + fact)[passes]

    gens_by_block = csr_array(
        (np.ones(len(gens), bool), (gens[:, 0] * blocks + gens[:, 1], gens[:, 2])), survives.shape
    )
    edge, gen = gens_by_block[sources[is_intra]].tocoo().coords
    rows = np.concatenate([rows, sources[is_intra][edge] * facts])
    columns = np.concatenate([columns, targets[is_intra][edge] * facts + gen])
    return coo_array((np.ones(len(rows), bool), (rows, columns)), (survives.size,) * 2).tocsr()


def main() -> None:
    run = Run()
    widths = {"intra_edges": 3, "inter_edges": 4, "flow_gen": 3, "flow_kill": 3}
    lists = [run.column(name).reshape(-1, width) for name, width in widths.items()]
    for number in run.passes():
        graph, seconds = timed(explode, run.column("dimensions"), *lists)
        report(seconds=seconds)
        if number == 0:
            report(query=0, answer=digest(graph.indptr.astype(np.uint64), graph.indices.astype(np.uint32)))
        del graph


if __name__ == "__main__":
    main()
