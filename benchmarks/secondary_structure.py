"""Three-state secondary structure from single sequences, with at most 1,000 objects, beside LightGBM.

Training chains share no run of seven residues with CB513, and every residue is scored. Make choices on `validation`,
which never reads CB513's states: it holds out training chains, and drops their relatives too.
"""

import numpy as np
from harness import main, row, timed

import kernsift
from kernsift.data.download import fetch
from kernsift.data.formats.chains import read_chains
from kernsift.data.proteins import WINDOW, WindowSource, without_relatives
from kernsift.model.structure import structure_scores

MAX_OBJECTS = 1000
HELD_OUT_CHAINS = 400
PEER_REACH = 10


def chains():
    """(training chains, CB513)"""
    tested = read_chains(fetch("protein/cb_513.data"))
    return without_relatives(read_chains(fetch("protein/chains_10k.data")), tested), tested


def windows(chains):
    return WindowSource(chains, ends=True, states=3)


def report(label, seconds, test, labels, **more):
    scores = structure_scores(test, labels, np.unique(test.labels))
    row(label, q3=100 * scores["Q3"], sov=100 * scores["SOV"], seconds=seconds, **more)


def ours(label, train, test):
    seconds, model = timed(lambda: kernsift.AutoClassifier(max_objects=MAX_OBJECTS).fit(train))
    objects = len(model.model_.expansion.relevant_objects)
    report(f"{label}, {len(train):,} windows", seconds, test, model.predict(test), objects=objects)


def validation_split():
    training = chains()[0]
    order = np.random.default_rng(0).permutation(len(training))
    held_out, others = ([training[k] for k in part] for part in np.split(order, [HELD_OUT_CHAINS]))
    return without_relatives(others, held_out), held_out


def quick():
    others, held_out = validation_split()
    ours("validation", windows(others[:300]), windows(held_out))


def validation():
    ours("validation", *map(windows, validation_split()))


def cb513():
    ours("CB513", *map(windows, chains()))


def cb513_lightgbm():
    from lightgbm import LGBMClassifier

    from kernsift.compute.threads import thread_count

    def residues(source):
        letters = source.read()[0].view(np.uint8).reshape(-1, WINDOW)
        return letters[:, WINDOW // 2 - PEER_REACH : WINDOW // 2 + PEER_REACH + 1] - ord("A")

    train, test = map(windows, chains())
    peer = LGBMClassifier(n_estimators=300, num_leaves=127, n_jobs=thread_count(), verbose=-1)
    columns = list(range(2 * PEER_REACH + 1))
    seconds, _ = timed(lambda: peer.fit(residues(train), train.labels, categorical_feature=columns))
    report("CB513, LightGBM, 900 trees", seconds, test, peer.predict(residues(test)))


if __name__ == "__main__":
    main(quick, validation, cb513, cb513_lightgbm)
