"""Reports for `vllm serve`. The package `hushbeat-vllm` registers this with vLLM.

Nothing here is called by hand. vLLM loads two entry points: `lifecycle.install`, which sees
engines start and stop, and `stat_logger.StatLogger`, which sees their requests.
"""
