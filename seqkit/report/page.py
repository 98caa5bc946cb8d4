"""Self-contained HTML pages for a run and for a comparison, and what a notebook shows of them."""

import jinja2

from seqkit.model.cells import CELLS
from seqkit.plotting import inline_svg
from seqkit.report import gradients, memory, theory, training
from seqkit.report.blocks import Block, Note, Picture, Sections, Table
from seqkit.report.tables import get_comparison_metrics, scores_table, show
from seqkit.results import Facts, Summary, Tables


def run_page(run: Summary, tables: Tables, title: str, own_sections: Sections, settings: Facts) -> str:
    """The first of the kind's `own_sections` shows the result, and opens the page."""
    own = list(own_sections.items())
    sections: Sections = {
        **dict(own[:1]),
        "Does it beat the baselines?": [_scores(run), Note(run["verdict"])],
        **memory.sections(run, tables),
        **_findings(run),
        **dict(own[1:]),
        **gradients.sections(run, tables["curves"]),
        **theory.sections(run, tables),
        **training.sections(run, tables),
    }
    facts = {name: value for name, value in settings.items() if value not in (None, ())}
    facts |= {"parameters": run["parameters"], "seconds": run["seconds"], "path": run["path"]}
    opening = {"title": title, "answer": run["answer"], "warnings": run["warnings"]}
    return _render("page.html", **opening, sections=sections, facts=facts)


def main_picture(run: Summary, tables: Tables, own_sections: Sections) -> Picture:
    """The kind's own first one, or else that of the plain RNN, or else that of the gradient."""
    every_block = (block for blocks in own_sections.values() for block in blocks)
    if own := next((block for block in every_block if isinstance(block, Picture)), None):
        return own
    others = (run["plain_rnn"] and memory.sections(run, tables)) or gradients.sections(run, tables["curves"])
    return next(block for blocks in others.values() for block in blocks if isinstance(block, Picture))


def run_in_notebook(run: Summary, title: str, picture: Picture) -> str:
    findings = [block for blocks in _findings(run).values() for block in blocks]
    return in_notebook(title, run["answer"], [picture, _scores(run), *findings])


def in_notebook(title: str, answer: str, blocks: list[Block]) -> str:
    return _render("notebook.html", title=title, answer=answer, blocks=blocks)


def _scores(run: Summary) -> Table:
    return Table(scores_table(run, CELLS[run["cell"]].title, get_comparison_metrics(run)), "Scores on held-out data.")


def _findings(run: Summary) -> Sections:
    notes: list[Block] = [Note(f"{found['evidence']} Fix:", found["fix"]) for found in run["findings"]]
    return {"What to change": notes} if notes else {}


def comparison_page(title: str, verdict: str, warnings: list[str], sections: Sections, answers: dict[str, str]) -> str:
    """`answers` has each run's, by its folder."""
    return _render("page.html", title=title, answer=verdict, warnings=warnings, sections=sections, runs=answers)


def _render(template: str, **content: object) -> str:
    pages = jinja2.Environment(loader=jinja2.PackageLoader("seqkit", "report"), autoescape=True, trim_blocks=True)
    pages.filters.update(svg=inline_svg, show=show)
    return pages.get_template(template).render(**content)
