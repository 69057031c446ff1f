"""Turns the stats of vLLM's steps into requests, tokens, latencies and peaks."""

from collections import OrderedDict
from typing import Any

import hushbeat

# Requests for several choices, of which some have finished. One whose caller left never ends.
_REMEMBERED_REQUESTS = 8192


class RequestCounter:
    """Counts as the API's `usage` does: with `n=2`, one request, one prompt and both replies."""

    def __init__(self, session: hushbeat.Session) -> None:
        self._session = session
        self._counted: OrderedDict[object, None] = OrderedDict()

    def count_queue(self, scheduler: object) -> None:
        waiting = getattr(scheduler, "num_waiting_reqs", None)
        if waiting is not None:
            waiting += getattr(scheduler, "num_skipped_waiting_reqs", 0)
        self._session.llm_queue(waiting, getattr(scheduler, "num_running_reqs", None))

    def count_resources(self, scheduler: object) -> None:
        """The metrics that the manifest declares."""
        session = self._session
        session.observe("kv_cache_usage", getattr(scheduler, "kv_cache_usage", None))
        if (adapters := getattr(scheduler, "running_lora_adapters", None)) is not None:
            session.observe("lora_adapters", len(adapters))
        self._count_preemptions(scheduler)
        if drafts := getattr(scheduler, "spec_decoding_stats", None):
            accepted = drafts.num_accepted_tokens
            session.count("draft_tokens", "accepted", by=accepted)
            session.count("draft_tokens", "rejected", by=drafts.num_draft_tokens - accepted)

    def _count_preemptions(self, stats: object) -> None:
        # Older versions have this in the step's stats, and newer ones in the scheduler's.
        if (preempted := getattr(stats, "num_preempted_reqs", None)) is not None:
            self._session.count("preemptions", by=preempted)

    def count_step(self, step: Any) -> None:
        # vLLM gives these as each first token arrives, without saying whose they are.
        for seconds in getattr(step, "time_to_first_tokens_iter", ()):
            self._session.llm_timing("first_token", seconds)
        self._count_preemptions(step)
        choices = step.finished_requests
        # `n_params_iter` has an entry for each request whose last choice is among these.
        more_to_come = len(getattr(step, "n_params_iter", choices)) < len(choices)
        for choice in choices:
            request = _request_of(choice, step)
            if request in self._counted:
                generated = getattr(choice, "num_generation_tokens", None)
                self._session.record_llm(generated_tokens=generated, further_choice=True)
                continue
            self._count_request(choice)
            if more_to_come and request is not None:
                self._counted[request] = None
                if len(self._counted) > _REMEMBERED_REQUESTS:
                    self._counted.popitem(last=False)

    def _count_request(self, choice: object) -> None:
        def field(name: str) -> Any:
            return getattr(choice, name, None)

        reason = field("finish_reason")
        reason = None if reason is None else str(reason)
        if reason == "error":
            self._session.record_llm(error="unclassified")
            return
        generated = field("num_generation_tokens")
        timings = {}
        # vLLM times an aborted request from events that may never have happened.
        if reason != "abort":
            timings = {"queue": field("queued_time"), "total": field("e2e_latency")}
            if (generated or 0) > 1:
                timings["inter_token"] = field("mean_time_per_output_token")
        self._session.record_llm(
            prompt_tokens=field("num_prompt_tokens"),
            generated_tokens=generated,
            reused_tokens=field("num_cached_tokens"),
            finish_reason=reason,
            **timings,
        )


def _request_of(choice: Any, step: Any) -> object:
    """What the choices of one request share. Its id is not enough, since callers can reuse one."""
    try:
        # vLLM got the latency by the opposite subtraction, which is exact for times this close.
        arrival = step.iteration_timestamp - choice.e2e_latency
    except AttributeError:
        return None
    return hash(getattr(choice, "request_id", None)), arrival
