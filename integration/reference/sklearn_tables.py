"""Reads the tables that the tests of internal/model/learn generate."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

PACKAGE = Path(__file__).resolve().parents[2] / "internal/model/learn"
Array = Any  # linting runs without NumPy


@dataclass
class Table:
    """Features, with a nominal one spread over a column for each value, and the last column."""

    x: Array
    y: Array
    weights: Array

    def halves(self) -> tuple["Table", "Table"]:
        n = len(self.y) // 2
        weights = None if self.weights is None else self.weights[:n]
        return Table(self.x[:n], self.y[:n], weights), Table(self.x[n:], self.y[n:], None)


def build_tests(folder: str) -> str:
    binary = f"{folder}/learn.test"
    subprocess.run(["go", "test", "-c", "-o", binary], cwd=PACKAGE, check=True)
    return binary


def read_tables(binary: str) -> dict[str, Table]:
    with tempfile.NamedTemporaryFile() as file:
        subprocess.run([binary, "-write-tables", file.name], check=True)
        written = json.load(file)
    tables = {}
    for name, table in written.items():
        cells = np.array(table["Cells"], dtype=float).reshape(-1, len(table["Columns"]))
        features = [
            np.eye(len(column["Values"]))[values.astype(int)] if column["Values"] else values
            for column, values in zip(table["Columns"][:-1], cells.T[:-1], strict=True)
        ]
        weights = np.array(table["Weights"], dtype=float) if table["Weights"] else None
        tables[name] = Table(np.column_stack(features), cells[:, -1], weights)
    return tables
