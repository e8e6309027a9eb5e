from repset.cli.options import Json


def methods(name: str | None = None, /, *, json: Json = False) -> None:
    """List the methods, or explain one.

    Args:
        name: The method to explain.
    """
    from repset.cli.console import run
    from repset.report.methods import method_list, method_page

    run(lambda: method_list() if name is None else method_page(name), json)
