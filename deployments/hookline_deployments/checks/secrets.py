"""Whether a version's secrets are there and usable. What is not joins the version's problems."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from hookline.core.errors import Invalid
from hookline.definitions.reading.problems import KeyPath, Report
from hookline.services.harnesses import read_harnesses
from hookline.services.oidc import has_oidc
from hookline.services.secrets import MissingSecret, Secrets
from hookline.store.kafka.settings import read_source_settings
from hookline_deployments.checks.approvals import occasions
from hookline_deployments.config.mounts import check_storage
from hookline_deployments.sources.chat.base import Bot
from hookline_deployments.sources.topic import Topic
from hookline_deployments.versions.version import Version


def check_model_keys(version: Version, secrets: Secrets, names: Iterable[str]) -> None:
    for name in version.config.models.keys() & names:
        with _reported(version.config_report, ("models", name, "api_key")):
            version.config.models[name].key(secrets, version.environment)


def check_secrets(version: Version, secrets: Secrets) -> None:
    check_model_keys(version, secrets, version.config.models)
    for name, connection in version.config.connections.items():
        if connection.auth:
            with _reported(version.config_report, ("connections", name, "auth")):
                connection.auth.read_secret(secrets, version.environment)
    check_storage(version.config.mounts, secrets, version.environment, version.config_report)
    for name, channel in version.config.channels.items():
        for key in channel.faults:
            with _reported(version.config_report, ("channels", name, key)):
                channel.read(key, secrets, version.environment)
    for slug, settings in version.config.scripts.items():
        with _reported(version.config_report, ("scripts", slug, "harness")):
            read_harnesses(secrets.variables).check(settings.harness)
    if not has_oidc(secrets.variables):
        _refuse_sign_in(version)
    for name, deployment in version.deployments.items():
        report = version.folder.report(version.folder.find_yaml(f"deployments/{name}") or name)
        if isinstance(source := deployment.source, Topic) and (
            fault := read_source_settings(secrets.variables).source_fault(source.topic)
        ):
            report.error(("source", "topic"), fault)
        if isinstance(source, Bot):
            with _reported(report, ("source", "token")):
                source.read_token(secrets, version.environment)
        for reference in deployment.source.secrets:
            with _reported(report, ("source", "secret")):
                deployment.source.read_secret(reference, secrets, version.environment)


def _refuse_sign_in(version: Version) -> None:
    config, report = version.config, version.config_report
    advice = "this server has no provider to sign in with. Set HOOKLINE_OIDC_ISSUER and its kin."
    for occasion in occasions(
        config, {slug: each.workflow for slug, each in version.runnables.items()}
    ):
        if occasion.policy.sign_in:
            report.error(occasion.place("sign_in"), advice)
        for name in occasion.policy.channels if occasion.approvers else ():
            channel = config.channels[name]
            if channel.audience == "room" and not getattr(channel, "secret", None):
                report.error(("channels", name), f"a room's link needs a sign-in, but {advice}")


@contextmanager
def _reported(report: Report, at: KeyPath) -> Iterator[None]:
    try:
        yield
    except (MissingSecret, Invalid) as missing:
        report.error(at, str(missing))
