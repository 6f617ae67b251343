"""The methods that hand a fitted model to other libraries, each imported only when asked for."""


class ExportMixin:
    pass
