from repset.cli.options import Json


def methods(name: str | None = None, /, *, json: Json = False) -> None:
    """List the methods, or explain one.

    Args:
        name: The method to explain.
    """
    from repset.catalog import sampler_class
    from repset.cli.console import run
    from repset.report.methods import method_list, method_page

    run(lambda: method_list() if name is None else method_page(sampler_class(name)), json)
