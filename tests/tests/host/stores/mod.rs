//! What is stored holds through kills, full disks, stopped processes and other releases.

mod contracts;
mod disk;
mod fixtures;
mod leftovers;
mod operations;
mod releases;
mod shortages;
