"""A home's versions with their roles, as `pasbr models list` and `GET /models` give them."""

from typing import Any

from .registry import Home


def list_versions(home: Home) -> list[dict[str, Any]]:
    """Oldest first. A version whose manifest cannot be read has only its roles."""
    live, predecessor, releases = home.live_version(), home.predecessor(), home.releases()
    shares = {releases.experiment.version: releases.experiment.share} if releases.experiment else {}
    manifests = {manifest.version: manifest for manifest in home.manifests()}
    listing = []
    for version in [*(version for version in home.versions() if version not in manifests), *manifests]:
        entry: dict[str, Any] = {
            "version": version,
            "live": version == live,
            "pinned": version == live and releases.pinned,
            "predecessor": version == predecessor,
            "rolled_back": version != live and version in releases.rolled_back,
            "experiment_share": shares.get(version),
            "readable": version in manifests,
        }
        if manifest := manifests.get(version):
            entry |= manifest.model_dump(mode="json", include={"created", "demo", "gate"})
            entry["parent"] = manifest.lineage.parent if manifest.lineage else None
            entry["validation"] = manifest.metrics.get("validation")
        listing.append(entry)
    return listing
