"""The settings of the vendor's graph compiler, none of which has an effect here."""


class CompilerConfig:
    """Takes any setting at any depth, as in `config.debug.graph_dump.type = "py"`."""

    def __getattr__(self, name: str) -> "CompilerConfig":
        if name.startswith("_"):
            raise AttributeError(name)
        section = CompilerConfig()
        setattr(self, name, section)
        return section
