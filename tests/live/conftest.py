import contextlib
import os

import pytest

from harness import APPS, SAMPLES, App, Cli, app_command, dotnet_host

NO_SAMPLES = "the shared samples are absent"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """Under CI a skip is a failure, unless it is for the samples, which are not part of the project."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true" and NO_SAMPLES not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"skipped under CI: {report.longrepr}"


@pytest.fixture
def samples():
    if not SAMPLES.is_dir():
        pytest.skip(NO_SAMPLES)
    return SAMPLES


@pytest.fixture
def cli(tmp_path):
    with Cli(tmp_path / "store") as client:
        yield client


@pytest.fixture
def start_app():
    """Starts an app of tests/apps, which ends with the test. `prefix` is a command that runs it, as `unshare`."""
    with contextlib.ExitStack() as apps:
        def start(runtime=10, name="SampleApp", env={}, prefix=(), arguments=(), **options):
            if not dotnet_host(runtime) or not (APPS / name).is_dir():
                pytest.skip(f"needs .NET {runtime}, and the SDK to build {name}")
            return apps.enter_context(App([*prefix, *app_command(name, runtime), *arguments], env, **options))
        yield start


@pytest.fixture
def app(start_app):
    return start_app()
