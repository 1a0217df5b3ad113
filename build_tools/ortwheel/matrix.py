"""The native builds, as the value of a GitHub workflow's `strategy.matrix`."""

from .catalog import Catalog


def jobs(catalog: Catalog) -> dict[str, list[dict[str, str]]]:
    return {"include": [{"target": name, **target.runner} for name, target in catalog.targets.items()]}
