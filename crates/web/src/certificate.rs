//! This installation's own certificate, for HTTPS on the LAN.

use std::error::Error;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use aye_os::{Home, write_atomically};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, KeyPair};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use sha2::{Digest, Sha256};
use tokio_rustls::TlsAcceptor;

/// Apple's systems refuse a certificate that is valid for more than 825 days.
const VALID_DAYS: i64 = 820;
const RENEW_AFTER: Duration = Duration::from_hours(24 * 790);

pub(crate) struct Certificate {
    pub acceptor: TlsAcceptor,
    /// SHA-256, as browsers show it.
    pub fingerprint: String,
}

pub(crate) fn path(home: &Home) -> PathBuf {
    home.data.join("certificate.pem")
}

/// This machine's name in mDNS, which stays when its address changes.
pub(crate) fn local_name() -> String {
    format!(
        "{}.local",
        gethostname::gethostname().to_string_lossy().split('.').next().unwrap_or_default()
    )
}

impl Certificate {
    /// The certificate is kept when the address changes, so that its fingerprint stays the one that
    /// the user has checked.
    pub fn load_or_make(
        home: &Home,
        addresses: &[Ipv4Addr],
    ) -> Result<Certificate, Box<dyn Error>> {
        let (certificate_file, key_file) = (path(home), home.data.join("certificate.key"));
        let made = certificate_file.metadata().and_then(|file| file.modified());
        if !key_file.exists()
            || !made.is_ok_and(|made| made.elapsed().unwrap_or_default() < RENEW_AFTER)
        {
            let key = KeyPair::generate()?;
            write_atomically(&key_file, key.serialize_pem().as_bytes())?;
            write_atomically(
                &certificate_file,
                parameters(addresses)?.self_signed(&key)?.pem().as_bytes(),
            )?;
        }
        let certificate = CertificateDer::from_pem_file(certificate_file)?;
        let bytes: Vec<String> =
            Sha256::digest(&certificate).iter().map(|byte| format!("{byte:02X}")).collect();
        let config = ServerConfig::builder_with_provider(
            rustls::crypto::aws_lc_rs::default_provider().into(),
        )
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![certificate], PrivateKeyDer::from_pem_file(key_file)?)?;
        Ok(Certificate { acceptor: Arc::new(config).into(), fingerprint: bytes.join(":") })
    }
}

fn parameters(addresses: &[Ipv4Addr]) -> Result<CertificateParams, rcgen::Error> {
    let names = addresses
        .iter()
        .map(Ipv4Addr::to_string)
        .chain(Some(local_name()).filter(|name| name.is_ascii()));
    let mut parameters = CertificateParams::new(names.collect::<Vec<_>>())?;
    let day = |offset: i64| {
        let date =
            TimeZone::UTC.to_datetime(Timestamp::now() + SignedDuration::from_hours(24 * offset));
        rcgen::date_time_ymd(
            date.year().into(),
            date.month().unsigned_abs(),
            date.day().unsigned_abs(),
        )
    };
    (parameters.not_before, parameters.not_after) = (day(-1), day(VALID_DAYS));
    parameters.distinguished_name.push(DnType::CommonName, "aye");
    parameters.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth);
    Ok(parameters)
}
