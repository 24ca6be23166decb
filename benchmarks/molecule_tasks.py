"""The molecule suites as lists of SMILES, for scripts that need more than ``graphad.evaluate``."""

import random
from collections.abc import Callable, Iterator
from itertools import permutations
from typing import NamedTuple

import pandas as pd
from rdkit import Chem

from mistakes import MISTAKES, misdrawn, planted, with_an_odd_group
from suites import data_folder, members, natural_products
from timing import moses

PILE_SIZE, PILE_SHARE = 1_900, 0.05
_TRAINING_SHARE = 0.7
_FEWEST_OTHERS, _MOST_OTHERS = 40, 400
_ASSAYS = {
    "ogb/ogbg_molbace/mapping/mol.csv.gz": ["Class"],
    "smiles/BBBP.csv": ["p_np"],
    "smiles/tox21.csv": ["NR-AR-LBD", "NR-AhR", "NR-ER-LBD", "SR-MMP"],
}


class Task(NamedTuple):
    """A pile has nothing to train on: its normal and unusual molecules are scanned together."""

    name: str
    training: list[str]
    normal: list[str]
    unusual: list[str]

    @property
    def tested(self) -> list[str]:
        return self.normal + self.unusual

    @property
    def truth(self) -> list[bool]:
        return [False] * len(self.normal) + [True] * len(self.unusual)


def _shuffled(smiles: pd.Series | list[str]) -> list[str]:
    return random.Random(0).sample(list(smiles), len(smiles))


def _one_against_others(name: str, own: list[str], others: list[str]) -> Task:
    size = int(_TRAINING_SHARE * len(own))
    return Task(name, own[:size], own[size:], others[:_MOST_OTHERS])


def _pile(name: str, own: list[str], others: list[str]) -> Task:
    own = own[:PILE_SIZE]
    return Task(name, [], own, others[: round(len(own) * PILE_SHARE / (1 - PILE_SHARE))])


def screening() -> Iterator[Task]:
    for member in members("screening"):
        training = [line.split()[0] for line in member["data"].read_text().splitlines()]
        test = pd.read_csv(member["test"])
        yield Task(member["name"], training, *(list(test.smiles[test.label == n]) for n in (0, 1)))


def reversed_screening() -> Iterator[Task]:
    """The unusual side is normal, so that no term is rewarded for favouring large molecules."""
    for task in screening():
        if task.name != "moses_edited":
            yield _one_against_others(task.name, _shuffled(task.unusual), task.normal)


def families() -> Iterator[Task]:
    for member in members("families"):
        test = member["test"]
        sides = (list(test.smiles[test.label == n]) for n in (0, 1))
        yield Task(member["name"], list(member["data"].smiles), *sides)


def series() -> Iterator[Task]:
    """The two largest superclasses and classes of each pathway, each against its own siblings."""
    table = natural_products().groupby("Pathway").head(PILE_SIZE)
    for level, parent, fewest in (("Super_class", "Pathway", 200), ("Class", "Super_class", 90)):
        for _, family in table.groupby("Pathway"):
            for name in family[level].value_counts().index[:2]:
                own = family[family[level] == name]
                others = family[(family[parent] == own[parent].iloc[0]) & (family[level] != name)]
                if len(own) >= fewest and len(others) >= _FEWEST_OTHERS:
                    yield _one_against_others(name, list(own.smiles), list(others.smiles))


def actives() -> Iterator[Task]:
    """An assay's actives are normal, and its inactives unusual."""
    for path, assays in _ASSAYS.items():
        table = pd.read_csv(data_folder() / path)
        for assay in assays:
            sides = (_shuffled(table.smiles[table[assay] == outcome]) for outcome in (1, 0))
            yield _one_against_others(assay, *sides)


def drawing_errors(size: int = 3_000, seed: int = 0) -> Iterator[Task]:
    smiles = random.Random(seed).sample(moses("test"), size + 5_000)
    for name, mistake in MISTAKES.items():
        yield Task(name, smiles[:size], smiles[size:], misdrawn(smiles[size:], mistake, seed))


def to_plant_in() -> tuple[list[str], list[str]]:
    """Molecules to train on, and others to plant changes in."""
    smiles = moses("test")
    random.Random(1).shuffle(smiles)
    return smiles[:10_000], smiles[-2_000:]


def odd_groups() -> Iterator[Task]:
    """A group that the library lacks, such as an azide or a boronic acid, on a normal molecule."""
    training, normal = to_plant_in()
    unusual = [Chem.MolToSmiles(molecule) for molecule, _ in planted(normal, with_an_odd_group)]
    for size in (1_000, 10_000):
        yield Task(f"moses, {size:,}", training[:size], normal, unusual)


def wikipedia(seed: int = 0) -> Task:
    """Each unusual molecule is the one that the normal one in the same place replaced."""
    folder = data_folder() / "smiles"
    unchanged = pd.read_csv(folder / "wikipedia_unchanged.csv.gz").smiles.dropna()
    pairs = pd.read_csv(folder / "wikipedia_corrections.csv")
    training = list(unchanged.sample(4_000, random_state=seed))
    return Task("Wikipedia", training, list(pairs.smiles_after), list(pairs.smiles_before))


def family_piles() -> Iterator[Task]:
    pathways = {name: list(own.smiles) for name, own in natural_products().groupby("Pathway")}
    for own, other in permutations(pathways, 2):
        yield _pile(f"{own}, {other}", pathways[own], pathways[other])


def screening_piles() -> Iterator[Task]:
    for task in screening():
        yield _pile(task.name, task.training, _shuffled(task.unusual))


def error_piles() -> Iterator[Task]:
    """The misdrawn molecules come from the first of the normal ones, which the pile so lacks."""
    for task in drawing_errors():
        yield _pile(task.name, task.normal[::-1], task.unusual)


def group_piles() -> Iterator[Task]:
    for task, size in zip(odd_groups(), (150, 1_000), strict=True):
        yield _pile(f"moses, {size:,}", task.normal[-size:], task.unusual)


def measured_properties() -> dict[str, pd.DataFrame]:
    """Molecules with a measured ``value``."""
    tables = {}
    for name in ("ogbg_molesol", "ogbg_molfreesolv"):
        table = pd.read_csv(data_folder() / "ogb" / name / "mapping" / "mol.csv.gz")
        tables[name] = pd.DataFrame({"smiles": table.smiles.str.strip(), "value": table.iloc[:, 0]})
    return tables


Suites = dict[str, Callable[[], Iterator[Task]]]
CLEAN_SUITES: Suites = {
    "screening": screening,
    "reversed": reversed_screening,
    "families": families,
    "series": series,
    "actives": actives,
    "errors": drawing_errors,
    "groups": odd_groups,
}
PILE_SUITES: Suites = {
    "screening-piles": screening_piles,
    "family-piles": family_piles,
    "error-piles": error_piles,
    "group-piles": group_piles,
}
