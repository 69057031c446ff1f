"""A vLLM platform that loads none of vLLM's kernels."""

import psutil
import torch
from vllm.platforms.interface import Platform, PlatformEnum


class KernelFreePlatform(Platform):
    _enum = PlatformEnum.OOT
    device_type = "cpu"
    device_name = "cpu"
    dist_backend = "gloo"

    @classmethod
    def check_and_update_config(cls, vllm_config):
        vllm_config.parallel_config.worker_cls = "cpu_test_worker.TransformersWorker"
        # The worker returns each step's tokens at once, which asynchronous scheduling rules out.
        vllm_config.scheduler_config.async_scheduling = False

    @classmethod
    def import_kernels(cls):
        pass

    @classmethod
    def set_device(cls, device: torch.device):
        pass

    @classmethod
    def get_device_name(cls, device_id=0):
        return cls.device_name

    @classmethod
    def get_device_total_memory(cls, device_id=0):
        return psutil.virtual_memory().total

    @classmethod
    def is_pin_memory_available(cls):
        return False
