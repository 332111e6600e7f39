//! Why nothing can be captured, and the way out on this system.

use std::io;
use std::path::PathBuf;

use crate::sys::lang::tell;
use crate::sys::process::SpawnError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", tell!(
        "the host name {0} was not found; check its spelling and your network",
        "no se encontró el nombre de host {0}; revise cómo está escrito y su conexión de red",
        .0
    ))]
    UnknownHost(String),
    #[error("{}", tell!(
        "--pcap needs dumpcap or tcpdump, and neither was found; {}",
        "--pcap necesita dumpcap o tcpdump, y no se encontró ninguno; {}",
        how_to_install()
    ))]
    NoProgram,
    #[error(transparent)]
    Spawn(#[from] SpawnError),
    #[error("{}", tell!(
        "{program} could not capture: {said}\nname an interface with --interface; Wireshark's start page lists them",
        "{program} no pudo capturar: {said}\nindique una interfaz con --interface; la página de inicio de Wireshark las muestra"
    ))]
    UnknownInterface { program: String, said: String },
    #[error("{}", tell!(
        "{program} could not capture: {said}\n{}",
        "{program} no pudo capturar: {said}\n{}",
        how_to_be_allowed()
    ))]
    Refused { program: String, said: String },
    #[error("{}", tell!("{} could not be written: {cause}", "no se pudo escribir {}: {cause}", path.display()))]
    Write { path: PathBuf, cause: io::Error },
}

fn how_to_install() -> String {
    if cfg!(windows) {
        tell!(
            "install Wireshark with Npcap from https://www.wireshark.org",
            "instale Wireshark con Npcap desde https://www.wireshark.org"
        )
    } else if cfg!(target_os = "macos") {
        tell!("install Wireshark from https://www.wireshark.org", "instale Wireshark desde https://www.wireshark.org")
    } else {
        tell!(
            "install one, as with `sudo apt install wireshark-common` or `sudo dnf install wireshark-cli`",
            "instale uno, por ejemplo con `sudo apt install wireshark-common` o `sudo dnf install wireshark-cli`"
        )
    }
}

fn how_to_be_allowed() -> String {
    if cfg!(windows) {
        tell!(
            "capturing needs Npcap (https://npcap.com); if it is restricted to administrators, run the terminal as one",
            "para capturar se necesita Npcap (https://npcap.com); \
             si está restringido a los administradores, abra la terminal como administrador"
        )
    } else if cfg!(target_os = "macos") {
        tell!(
            "to be allowed to capture, run \"Install ChmodBPF\" from Wireshark's disk image",
            "para tener permiso de capturar, ejecute \"Install ChmodBPF\" desde la imagen de disco de Wireshark"
        )
    } else {
        tell!(
            "to be allowed to capture, install Wireshark, run `sudo usermod -aG wireshark $USER` and log in again (on \
             Debian and Ubuntu, first answer Yes to `sudo dpkg-reconfigure wireshark-common`)",
            "para tener permiso de capturar, instale Wireshark, ejecute `sudo usermod -aG wireshark $USER` y vuelva a \
             iniciar sesión (en Debian y Ubuntu, responda antes Sí a `sudo dpkg-reconfigure wireshark-common`)"
        )
    }
}
