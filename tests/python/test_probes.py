"""The fields and tables of probes, as Python sees them."""

from support import ONE_MESSAGE

import flitsim


def test_a_run_has_its_probes_fields_and_tables() -> None:
    result = flitsim.run(ONE_MESSAGE | {"probes": ["flits"]}, tables=True)
    assert result["probes.flits.complete"] is True
    assert len(result.probe_tables["flits"]) == result["activity.link_traversals"]
    assert flitsim.run(ONE_MESSAGE, tables=True).probe_tables == {}


def test_a_sweep_has_its_probes_fields() -> None:
    results = flitsim.sweep(
        ONE_MESSAGE | {"probes": ["flits"], "sweep": {"probes.0.limit": [1, 100_000]}}
    )
    assert list(results["probes.flits.complete"]) == [False, True]
