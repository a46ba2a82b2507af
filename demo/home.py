"""A home with a model of the synthetic shop in it."""

from ..common.errors import PasbrError
from ..common.progress import Reporter
from ..common.row_files import whole
from ..home.registry import Home
from .shop import write_demo_shop

# The shop is simple, and a first impression should not take long.
SETTINGS = {"epochs": 3, "batch_size": 256}


def prepare_demo(home: Home, seed: int, device: str, reporter: Reporter) -> None:
    """Train a demo model and make it live, unless this seed's is live already."""
    reporter.say("This is a demo. The shop, its products and its shoppers are all synthetic.")
    if home.live_version():
        manifest = home.open().manifest
        if not manifest.demo:
            raise PasbrError(
                f"{home.path} holds a real model, which the demo will not replace. Try another --home."
            )
        if manifest.training["seed"] == seed:
            return

    from ..data.readers import read_log
    from ..model.network.devices import choose_device
    from ..training.from_scratch import train_version

    folder = home.path / "shop"
    folder.mkdir(parents=True, exist_ok=True)
    clicks, items = write_demo_shop(folder, seed=seed)
    train_version(
        read_log([clicks], items=items, visitor_keys=True),
        home,
        preset="default",
        changes=SETTINGS | {"seed": seed},
        device=choose_device(device),
        reporter=reporter,
        demo=True,
    )


def demo_commands(home: Home, url: str) -> str:
    """What to try first."""
    bundle = home.open()
    item_id = bundle.items.ids[int(whole(bundle.tables["popularity"]).argmax())]
    return (
        f"\nThe synthetic shop is served on {url}. Open that in a browser, and click around.\n"
        f"Its operator's view asks for the admin key: PASBR_ADMIN_KEY, or else the one in {home.path / 'admin-key'}\n\n"
        "Or click an item from a terminal, then ask what comes next:\n\n"
        f"""curl {url}/sessions/s1/click -d '{{"item_id": "{item_id}"}}'\n"""
        f"curl '{url}/sessions/s1/recommendations?k=5'\n"
    )
