//! The safe shapes that strings are cut down to.

use hushbeat_schemas::*;

#[test]
fn a_version_keeps_its_public_part() {
    for (sent, kept) in [
        ("1.4.0rc0", "1.4.0rc0"),
        ("1.4.0rc0+acme", "1.4.0rc0"),
        ("1.2.0rc6.post1", "1.2.0rc6.post1"),
        ("0.11.1rc2.dev57+g1f2e3d4.d20261101", "0.11.1rc2.dev57"),
        ("0.10.1.1", "0.10.1.1"),
        ("v2.0.0-beta.3", "2.0.0-beta.3"),
        ("2.0.0-acme.3", "2.0.0"),
        ("1.4.0acme", "1.4.0"),
        ("13.1", "13.1"),
        ("b9222", "b9222"),
        ("b9222-3c585b3", "b9222"),
        ("b4155550100", "other"),
        ("b12acme", "other"),
        ("10.20.30.40", "other"),
        ("1.4155550100", "other"),
        ("4155550100", "other"),
        ("١.٢", "other"),
        ("unknown", "unknown"),
        ("", ""),
    ] {
        assert_eq!(Version::new(sent).as_str(), kept);
    }
}

#[test]
fn a_platform_keeps_its_system_kernel_series_and_libc() {
    for (sent, kept) in [
        ("Linux-5.15.0-1064-acme-x86_64-with-glibc2.35", "Linux-5.15-with-glibc2.35"),
        ("Linux-6.1-with-glibc2.36", "Linux-6.1-with-glibc2.36"),
        ("Linux-6.6.7-0-lts-aarch64-with-musl", "Linux-6.6-with-musl"),
        ("macOS-15.2-arm64-arm-64bit", "macOS-15.2"),
        ("Windows-11-10.0.22631-SP0", "Windows-11"),
        ("Linux-db7.acme.example", "Linux"),
        ("Linuxbox", "other"),
    ] {
        assert_eq!(Platform::new(sent).as_str(), kept);
    }
}

#[test]
fn real_gpu_names_are_kept_even_if_new() {
    for name in [
        "NVIDIA H100 80GB HBM3",
        "NVIDIA H100 NVL",
        "NVIDIA GH200 144G HBM3e",
        "NVIDIA H20-3e",
        "NVIDIA VR300 512GB HBM5",
        "NVIDIA A100-SXM4-80GB MIG 1g.10gb",
        "NVIDIA A100 80GB PCIe",
        "NVIDIA GeForce RTX 4070 Ti SUPER",
        "NVIDIA RTX 6000 Ada Generation",
        "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition",
        "Tesla V100-PCIE-16GB",
        "AMD Instinct MI300X",
        "Intel(R) Data Center GPU Max 1550",
        "Apple M3 Max",
        "NVIDIA B200 SXM6 AC",
        "NVIDIA A100 80GB PCIe LC",
        "NVIDIA A800 40GB Active",
        "NVIDIA H100 80GB HBM3 MIG 1g.10gb+me",
        "NVIDIA H100 80GB HBM3 MIG 2c.4g.40gb",
        "NVIDIA RTX PRO 6000 Blackwell Server Edition MIG 1g.24gb+gfx",
        "Orin (nvgpu)",
        "AMD Instinct MI250X/MI250",
        "AMD Instinct MI250X / MI250",
        "AMD Radeon PRO W7900 Dual Slot",
        "Inferentia2",
        "GAUDI3",
        "Ascend910B2",
    ] {
        assert_eq!(GpuName::new(name).as_str(), name);
    }
}

#[test]
fn a_gpu_name_with_any_other_word_is_other() {
    for name in [
        "NVIDIA H100 acme",
        "NVIDIA ACME",
        "NVIDIA H100 <b>",
        "NVIDIA node17",
        "server17",
        "data/ai/server",
        "NVIDIA H100/acme",
        "10/20/30/40",
        "NVIDIA H100 MIG 1g.10gb+acme",
        "gpu-10-2-3-4",
        "NVIDIA 10.2.3.4",
        "NVIDIA 4155550100",
    ] {
        assert_eq!(GpuName::new(name).as_str(), "other", "{name}");
    }
}

#[test]
fn a_deployment_id_is_kept_only_if_it_is_a_uuid() {
    let uuid = "0f8fad5b-d9cb-469f-a165-70867728950e";
    assert_eq!(DeploymentId::new(&uuid.to_uppercase().replace('-', "")).to_string(), uuid);
    assert_eq!(DeploymentId::new(""), DeploymentId::None);
    assert_eq!(
        DeploymentId::new("abc").to_string(),
        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    );
}

#[test]
fn a_wrong_clock_still_gives_a_timestamp() {
    assert_eq!(Timestamp::from_unix_millis(-1).to_string(), "1970-01-01T00:00:00.000Z");
    assert!(Timestamp::from_unix_millis(i64::MAX).to_string().starts_with("9999-12-"));
    assert_eq!("9999-12-31T23:59:59.999Z".parse(), Ok(Timestamp::from_unix_millis(i64::MAX)));
    assert_eq!("0001-01-01T00:00:00.000Z".parse(), Ok(Timestamp::from_unix_millis(0)));
    assert!("9999-13-01T00:00:00.000Z".parse::<Timestamp>().is_err());
}

#[test]
fn an_accelerators_versions_keep_only_their_public_shape() {
    for (sent, kept) in [
        ("12.8", "12.8"),
        ("rocm6.2", "rocm6.2"),
        ("rocm6.2.41133-dd7f95766", "rocm6.2"),
        ("rocm-acme", "other"),
    ] {
        assert_eq!(CudaVersion::new(sent).as_str(), kept);
    }
    for (sent, kept) in [("12.1", "12.1"), ("gfx90a:xnack-", "gfx90a"), ("10.0.0.1", "other")] {
        assert_eq!(ComputeCapability::new(sent).as_str(), kept);
    }
}
