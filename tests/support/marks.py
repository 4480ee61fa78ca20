"""For tests of rules that neither the storage nor the provider has a say in."""

import pytest

on_sqlite = pytest.mark.parametrize("api", ["sqlite"], indirect=True)
on_both_databases = pytest.mark.parametrize("api", ["sqlite", "postgres"], indirect=True)
on_openai = pytest.mark.parametrize("provider", ["openai"], indirect=True)
