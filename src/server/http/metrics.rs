//! Counts, times and sizes for Prometheus. No label names a namespace, so their number is bounded.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

pub(super) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

const STORAGE: [(&str, &str); 5] = [
    ("namespaces", "Namespaces in the store"),
    ("files", "Files in all namespaces"),
    ("file_bytes", "The size of those files, before compression and sharing"),
    ("records", "Records in all logs"),
    ("stored_bytes", "The space that the store takes"),
];

pub(super) struct Metrics {
    registry: Registry,
    requests: Family<[(&'static str, String); 2], Counter>,
    seconds: Family<[(&'static str, &'static str); 1], Histogram>,
    in_flight: Gauge,
    /// In the order of [`STORAGE`].
    storage: [Gauge; STORAGE.len()],
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("cairn");
        let (requests, in_flight) = (Family::default(), Gauge::default());
        let histogram: fn() -> _ = || Histogram::new(exponential_buckets(0.00025, 2.0, 18));
        let seconds = Family::new_with_constructor(histogram);
        registry.register("requests", "Requests answered", requests.clone());
        registry.register("request_seconds", "Time until an answer began", seconds.clone());
        registry.register("requests_in_flight", "Open requests and streams", in_flight.clone());
        let storage = STORAGE.map(|(name, help)| {
            let gauge = Gauge::default();
            registry.register(name, help, gauge.clone());
            gauge
        });
        Self { registry, requests, seconds, in_flight, storage }
    }

    pub fn set_storage(&self, usage: crate::ScopeUsage, stored_bytes: u64) {
        let values = [usage.namespaces, usage.files, usage.bytes, usage.records, stored_bytes];
        for (gauge, value) in self.storage.iter().zip(values) {
            gauge.set(value.try_into().unwrap_or(i64::MAX));
        }
    }

    pub fn count(&self, route: &'static str, status: u16, took: Duration) {
        let labels = [("route", route.to_owned()), ("status", status.to_string())];
        self.requests.get_or_create(&labels).inc();
        self.seconds.get_or_create(&[("route", route)]).observe(took.as_secs_f64());
    }

    pub fn text(&self, in_flight: usize) -> String {
        self.in_flight.set(in_flight as i64);
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
