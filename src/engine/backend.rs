//! The device, and on a CPU the kernels, that a model runs on.

use std::fmt;

use anyhow::{Context, bail};
use candle_core::Device;

use super::kernels::Isa;

#[derive(Clone, Debug)]
pub struct Backend {
    pub device: Device,
    /// Without one, candle's own ops do all the work.
    pub(super) isa: Option<Isa>,
}

impl Backend {
    /// `auto` takes a GPU if this build can use one that is there.
    pub fn select(device: &str) -> anyhow::Result<Self> {
        let remedy = || {
            format!(
                "cannot use the {device} device; it needs a build with `--features {device}` and its driver"
            )
        };
        let device = match device {
            "auto" => Device::new_cuda(0).or_else(|_| Device::new_metal(0)).unwrap_or(Device::Cpu),
            "cpu" => Device::Cpu,
            "cuda" => Device::new_cuda(0).with_context(remedy)?,
            "metal" => Device::new_metal(0).with_context(remedy)?,
            _ => bail!("`{device}` is not a device; choose auto, cpu, cuda or metal"),
        };
        let isa = Isa::available().first().copied().filter(|_| device.is_cpu());
        Ok(Self { device, isa })
    }

    /// The CPU with each set of kernels that it can run, the fastest first and candle's last.
    pub fn all_on_cpu() -> Vec<Self> {
        Isa::available()
            .into_iter()
            .map(Some)
            .chain([None])
            .map(|isa| Self { device: Device::Cpu, isa })
            .collect()
    }

    pub fn kernels(&self) -> &'static str {
        self.isa.map_or("candle", Isa::name)
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.device {
            Device::Cpu => write!(formatter, "cpu ({} kernels)", self.kernels()),
            Device::Cuda(_) => formatter.write_str("cuda"),
            Device::Metal(_) => formatter.write_str("metal"),
        }
    }
}
