"""The entry point in `vllm.stat_logger_plugins`. An exception from here would end the server."""

from vllm.v1.metrics.loggers import AggregateStatLoggerBase

from hushbeat._hooks import contained

from . import lifecycle, session
from .requests import RequestCounter


class StatLogger(AggregateStatLoggerBase):  # type: ignore[misc]
    """vLLM makes one in each API process, once the model has loaded."""

    def __init__(self, vllm_config: object = None, *_args: object, **_kwargs: object) -> None:
        self._counter = _start(vllm_config)

    def record(
        self,
        scheduler_stats: object = None,
        iteration_stats: object = None,
        *_args: object,
        **_kwargs: object,
    ) -> None:
        if self._counter and not _count(self._counter, scheduler_stats, iteration_stats):
            _mark_incomplete()

    @contained
    def record_admission_rejection(self, *_args: object, **_kwargs: object) -> None:
        if self._counter:
            session.current().record_llm(error="capacity", refused=True)

    def log_engine_initialized(self) -> None:
        pass


@contained
def _start(config: object) -> RequestCounter | None:
    if not session.current().is_on:
        return None
    lifecycle.report_unwatched_engine(config)
    return RequestCounter(session.current())


@contained
def _count(counter: RequestCounter, scheduler: object, step: object) -> bool:
    if step is not None:
        counter.count_step(step)
    if scheduler is not None:
        counter.count_queue(scheduler)
        counter.count_resources(scheduler)
    return True


@contained
def _mark_incomplete() -> None:
    session.current().unobserved("requests", "tokens", "reused_tokens")
