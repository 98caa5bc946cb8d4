"""Every snippet in the manual runs, on tiny data and for one epoch."""

import inspect
import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import pytest
import samples
from typer.testing import CliRunner

import seqkit
from seqkit.cli.app import make_app
from seqkit.comparing import compare
from seqkit.kinds import KINDS
from seqkit.kinds.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def snippets(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def ask_the_service(code):
    """On a free port of this machine, in place of the manual's."""
    names = {}
    exec(
        code.replace("8000", "0").replace(".serve_forever()", "").replace("\nHTTPServer(", "\nserver = HTTPServer("),
        names,
    )
    with names["server"] as server, ThreadPoolExecutor() as threads:
        threads.submit(server.handle_request)
        connection = HTTPConnection(*server.server_address, timeout=60)
        connection.request("POST", "/", json.dumps(["A lovely film", "Dull"]))
        with connection.getresponse() as response:
            answers = json.load(response)
        connection.close()
    assert [answer["label"] for answer in answers] == names["run"].predict(["A lovely film", "Dull"]).label.tolist()


@pytest.fixture
def quick(tmp_path, monkeypatch, undrawn):
    with_defaults, make_grid = Settings.with_defaults, compare.make_grid
    monkeypatch.setattr(Settings, "with_defaults", lambda *given: with_defaults(*given).replace(epochs=1))
    monkeypatch.setattr(compare, "make_grid", lambda *given: make_grid(*given)[:1])
    monkeypatch.chdir(tmp_path)
    samples.prices().to_csv("prices.csv", index=False)
    samples.walks().to_csv("walks.csv", index=False)
    samples.reviews(60).to_csv("reviews.csv", index=False)


@pytest.mark.slow
@pytest.mark.usefixtures("quick")
@pytest.mark.parametrize("page", [page for page in PAGES if snippets(page)], ids=lambda page: page.stem)
def test_snippets_run(page):
    for language, code in snippets(page):
        if "serve_forever" in code:
            ask_the_service(code)
        elif "onnxruntime" in code:
            check = "import sys; assert 'tensorflow' not in sys.modules"
            subprocess.run([sys.executable, "-c", code + check], check=True)
        elif language == "python":
            exec(code, {})
        for line in re.findall(r"^seqkit (.*)", code, re.MULTILINE):
            result = CliRunner().invoke(make_app(), shlex.split(line, comments=True), catch_exceptions=False)
            assert result.exit_code == 0, result.output


@pytest.mark.slow
@pytest.mark.usefixtures("quick")
@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem)
def test_examples_run(example, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [example.name, *["reviews.csv"] * (example.stem == "sentiment")])
    exec(example.read_text().replace("seed in range(3)", "seed in range(1)"), {"__file__": str(example)})
    assert Path(re.search(r"(?:Report|Figure): (.*)", capsys.readouterr().out)[1]).is_file()


def test_the_reference_has_every_option_and_links_lead_somewhere():
    reference = (ROOT / "docs" / "reference.md").read_text()
    groups = [group for kind in KINDS.values() for group in (kind.settings, kind.sweep)]
    assert {name for group in groups for name in group.model_fields if f"`{name}`" not in reference} == set()
    for page in PAGES:
        assert all((page.parent / link).exists() for link in re.findall(r"\]\(([^)#]+)", page.read_text())), page


def public_callables():
    names = [getattr(seqkit, name) for name in seqkit.__all__ if name not in ("layers", "InputError")]
    names += [seqkit.layers.to_fused, seqkit.layers.to_stock, seqkit.layers.PeepholeLSTM]
    for item in names:
        yield item
        if inspect.isclass(item):
            inherited = {name for base in item.__mro__[1:] for name in vars(base)}
            own = (method for name, method in vars(item).items() if name[0] != "_" and name not in inherited)
            yield from filter(inspect.isfunction, own)


@pytest.mark.parametrize("item", list(public_callables()), ids=lambda item: item.__qualname__)
def test_every_public_name_documents_its_arguments(item):
    parameters = inspect.signature(item).parameters.values()
    names = {each.name for each in parameters if each.kind != each.VAR_KEYWORD} - {"self"}
    listed = re.findall(r"^ +(\w+): ", item.__doc__, re.MULTILINE)
    quoted = re.findall(r"\w+", " ".join(re.findall("`(.*?)`", item.__doc__)))
    documented = {*listed, *quoted}
    assert names - documented == set()
    assert "{options}" not in item.__doc__


def test_help_shows_every_common_option_and_each_named_one_takes_effect():
    assert [name for name in Settings.model_fields if f"    {name}: " not in seqkit.train.__doc__] == []
    named = inspect.signature(seqkit.train).parameters.keys() & Settings.model_fields.keys()
    assert {"cell", "units", "epochs", "learning_rate", "clipnorm"} <= named
    for name in named:
        with pytest.raises(seqkit.InputError, match=f"--{name.replace('_', '-')} cannot be"):
            seqkit.train(seqkit.make_longlag(), **{name: "nonsense"})


def test_the_loaders_document_all_their_options():
    for loader, kind in ((seqkit.load_series, "series"), (seqkit.load_text, "text"), (seqkit.make_longlag, "longlag")):
        assert [name for name in KINDS[kind].data_options.model_fields if f"    {name}: " not in loader.__doc__] == []
