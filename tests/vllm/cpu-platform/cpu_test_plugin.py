"""The entry point. vLLM loads it while importing itself, so it must not import vLLM."""


def platform_class() -> str:
    return "cpu_test_platform.KernelFreePlatform"
