import pytest

from tests.support.cluster import Cluster


@pytest.fixture
def direct(tmp_path, postgres):
    with Cluster(tmp_path, {"HOOKLINE_DATABASE_URL": postgres.new_database()}) as cluster:
        yield cluster


@pytest.fixture
def streamed(tmp_path, postgres, kafka):
    backend = {"HOOKLINE_DATABASE_URL": postgres.new_database()} | kafka.new_topics()
    with Cluster(tmp_path, backend) as cluster:
        yield cluster


@pytest.fixture(params=["direct", "streamed"])
def cluster(request):
    return request.getfixturevalue(request.param)
