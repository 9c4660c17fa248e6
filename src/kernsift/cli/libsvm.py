"""The arguments of svm-train and svm-predict, which are LIBSVM's.

argparse cannot read those: there -h is no request for help, and -w runs on into a label.
"""

import argparse
from collections.abc import Callable
from typing import Any, NamedTuple


class Flag(NamedTuple):
    name: str
    parse: Callable[[str], Any]
    default: Any
    help: str


def _one_of(*choices: Any) -> Callable[[str], Any]:
    """Parse a choice that is given by its position."""
    return {str(position): choice for position, choice in enumerate(choices)}.__getitem__


def _number(accepts: Callable[[Any], bool], kind: type = float) -> Callable[[str], Any]:
    def parse(word: str) -> Any:
        if not accepts(value := kind(word)) or not abs(value) < float("inf"):
            raise ValueError(word)
        return value

    return parse


SVM_TYPES = _one_of("c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr")
KERNELS = _one_of("linear", "poly", "rbf", "sigmoid", "precomputed")
POSITIVE, NOT_NEGATIVE, SWITCH = _number(lambda x: x > 0), _number(lambda x: x >= 0), _one_of(False, True)
PROBABILITY = Flag("probability", SWITCH, False, "0 or 1: whether to use probabilities (default 0)")
TRAIN_FLAGS = {
    "-s": Flag("svm_type", SVM_TYPES, "c_svc", "0 C-SVC (default), 1 nu-SVC, 2 one-class, 3 epsilon-SVR or 4 nu-SVR"),
    "-t": Flag("kernel", KERNELS, "rbf", "0 linear, 1 polynomial, 2 RBF (default), 3 sigmoid or 4 precomputed"),
    "-d": Flag("degree", _number(lambda x: x >= 0, int), 3, "the polynomial's degree, a whole number (default 3)"),
    "-g": Flag("gamma", NOT_NEGATIVE, 0.0, "gamma, above 0 (default 1 / the number of features)"),
    "-r": Flag("coef0", _number(lambda x: True), 0.0, "coef0, a number (default 0)"),
    "-c": Flag("C", POSITIVE, 1.0, "the cost C, above 0 (default 1)"),
    "-n": Flag("nu", _number(lambda x: 0 < x <= 1), 0.5, "nu, above 0 and at most 1 (default 0.5)"),
    "-p": Flag("epsilon", NOT_NEGATIVE, 0.1, "the epsilon of epsilon-SVR, 0 or more (default 0.1)"),
    "-m": Flag("cache_mb", POSITIVE, 100.0, "megabytes, above 0; the memory budget is this, or 1024 if that is more"),
    "-e": Flag("tol", POSITIVE, 1e-3, "the tolerance, above 0 (default 0.001)"),
    "-h": Flag("shrinking", SWITCH, True, "0 or 1: shrinking, which changes no solution and is always used"),
    "-b": PROBABILITY,
    "-w": Flag("class_weight", POSITIVE, None, "written -wi: a factor above 0 on C for the label i"),
    "-v": Flag("cv", _number(lambda x: x >= 2, int), None, "2 or more folds: cross-validate, and write no model"),
}


class _LibsvmWords(argparse.Action):
    """Reads flags and then file names. `const` is (the flags, the files' names, how many files are required)."""

    def __call__(self, parser: Any, namespace: Any, words: Any, option_string: str | None = None) -> None:
        flags, files, n_required = self.const
        delattr(namespace, self.dest)
        found: dict[str, Any] = {flag.name: flag.default for flag in flags.values()} | {"quiet": False}
        words = list(words)
        while words and words[0].startswith("-"):
            word = words.pop(0)
            if word == "--help" or (word == "-h" and not words):
                parser.print_help()
                parser.exit()
            if word == "-q":
                found["quiet"] = True
                continue
            flag = flags.get("-w" if word.startswith("-w") else word)
            if flag is None:
                parser.error(f"there is no flag {word}")
            try:
                value = flag.parse(words.pop(0))
                if flag.name == "class_weight":
                    value = (found[flag.name] or {}) | {int(word[2:]): value}
            except (ValueError, LookupError):
                parser.error(f"{word} takes {flag.help}")
            found[flag.name] = value
        if not n_required <= len(words) <= len(files):
            parser.error("the flags must come first, and then the files")
        vars(namespace).update(found | dict.fromkeys(files) | dict(zip(files, words, strict=False)))


def add_commands(commands: Any) -> None:
    _add(commands, "svm-train", "train an SVM with LIBSVM's flags and files", TRAIN_FLAGS, "DATA [MODEL]")
    _add(commands, "svm-predict", "predict with a model in LIBSVM's format", {"-b": PROBABILITY}, "DATA MODEL OUTPUT")


def _add(commands: Any, name: str, summary: str, flags: dict[str, Flag], files: str) -> None:
    lines = [f"  {letter}  {flag.help}" for letter, flag in flags.items()] + ["  -q  print nothing"]
    parser = commands.add_parser(
        name,
        help=summary,
        usage=f"%(prog)s [FLAGS] {files}",
        description="\n".join(["flags:", *lines]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=False,
        prefix_chars="\0",  # so that every word reaches the action
    )
    names = [word.strip("[]").lower() for word in files.split()]
    layout = flags, names, len(names) - files.count("[")
    parser.add_argument("words", nargs="*", action=_LibsvmWords, const=layout, help=argparse.SUPPRESS)
