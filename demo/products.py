"""What the synthetic shop sells, and what its shoppers come for."""

from typing import NamedTuple


class Kind(NamedTuple):
    """Products that do the same job, priced in even ratios from `cheapest` to `dearest`."""

    cheapest: float
    dearest: float
    tags: str  # separated by "|"
    styles: str  # one product each, cheapest first, separated by ", "
    variants: tuple[str, ...] = ()


COLOURS = ("Black", "Navy", "Olive")
PALE_COLOURS = ("White", "Sand", "Sage")
SIZES = ("S", "M", "L")

# The kinds of one category overlap in price, so that a mission can be finished on any budget.
# fmt: off
CATEGORIES: dict[str, dict[str, Kind]] = {
    "audio": {
        "Headphones": Kind(19, 380, "music|travel",
            "Foldable, On-Ear, Wireless, Studio, Noise-Cancelling, Planar Magnetic", COLOURS),
        "Earbuds": Kind(15, 260, "music|fitness",
            "Wired, Neckband, Sport, True Wireless, Noise-Cancelling, Triple-Driver"),
        "Speaker": Kind(18, 420, "music|gift",
            "Pocket, Shower, Portable, Party, Multi-Room, Walnut Hi-Fi"),
        "Amplifier": Kind(24, 480, "music|hi-fi",
            "Pocket, Mini, Desktop, Stereo, Streaming, Valve"),
        "Turntable": Kind(35, 560, "music|hi-fi",
            "Mini, Suitcase, Belt-Drive, Automatic, Direct-Drive, Carbon-Arm"),
    },
    "bedding": {
        "Duvet": Kind(18, 290, "sleep|warm",
            "Hollowfibre, Microfibre, All-Season, Wool, Duck Down, Goose Down"),
        "Pillow": Kind(9, 150, "sleep",
            "Hollowfibre, Microfibre, Feather, Memory Foam, Latex, Goose Down"),
        "Sheet Set": Kind(13, 240, "sleep|washable",
            "Polycotton, Jersey, Percale, Sateen, Washed Linen, Mulberry Silk", PALE_COLOURS),
        "Blanket": Kind(11, 260, "warm|gift",
            "Fleece, Waffle, Knitted, Weighted, Lambswool, Cashmere"),
        "Mattress Topper": Kind(20, 320, "sleep",
            "Quilted, Microfibre, Cooling Gel, Memory Foam, Wool, Natural Latex"),
    },
    "camping": {
        "Tent": Kind(29, 540, "outdoor|waterproof",
            "Pop-Up, Two-Person Dome, Three-Person Tunnel, Family, Ultralight, Four-Season"),
        "Sleeping Bag": Kind(19, 420, "outdoor|sleep|warm",
            "Summer, Envelope, Three-Season, Mummy, Duck Down, Expedition Down"),
        "Stove": Kind(15, 260, "outdoor|cooking",
            "Solid-Fuel, Pocket Gas, Windproof Gas, Two-Burner, Multi-Fuel, Titanium Wood"),
        "Sleeping Mat": Kind(14, 240, "outdoor|sleep",
            "Foam, Folding, Self-Inflating, Insulated Air, Double, Ultralight Winter"),
        "Backpack": Kind(21, 360, "outdoor|travel",
            "Packable 15 L, Day 22 L, Hiking 30 L, Trekking 45 L, Trekking 65 L, Alpine 80 L", COLOURS),
    },
    "clothing": {
        "Shirt": Kind(11, 150, "washable",
            "Jersey, Poplin, Flannel, Oxford, Linen, Silk", SIZES),
        "Trousers": Kind(15, 210, "washable",
            "Jogger, Cargo, Chino, Corduroy, Selvedge Denim, Tailored Wool"),
        "Sweater": Kind(14, 250, "warm",
            "Fleece, Cotton, Cable-Knit, Lambswool, Merino, Cashmere"),
        "Jacket": Kind(22, 380, "outdoor|warm",
            "Packable Rain, Fleece, Denim, Quilted, Waxed Cotton, Leather"),
        "Boots": Kind(19, 310, "outdoor|waterproof",
            "Rubber, Ankle, Desert, Chelsea, Hiking, Welted Leather"),
    },
    "coffee & tea": {
        "Coffee Beans": Kind(4, 42, "drink|caffeine",
            "House Blend, French Roast, Espresso, Colombian, Ethiopian, Panama Micro-Lot"),
        "Tea": Kind(3, 38, "drink|caffeine",
            "Breakfast, Earl Grey, Jasmine, Sencha, Darjeeling First Flush, Silver Needle"),
        "Syrup": Kind(3, 26, "drink|sugar",
            "Cane, Caramel, Hazelnut, Spiced Chai, Vanilla Bean, Barrel-Aged Maple"),
        "Hot Chocolate": Kind(3.5, 30, "drink|sugar",
            "Instant, Malted, Mint, Salted Caramel, Flaked Dark, Single-Estate"),
        "Mug": Kind(4, 45, "gift",
            "Plain, Enamel, Stoneware, Double-Wall Glass, Insulated Travel, Hand-Thrown", PALE_COLOURS),
    },
    "fitness": {
        "Running Shoes": Kind(24, 260, "running|outdoor",
            "Starter, Everyday, Cushioned, Trail, Stability, Carbon-Plate"),
        "Running Jacket": Kind(16, 210, "running|outdoor",
            "Light, Reflective, Windproof, Thermal, Waterproof, Three-Layer Race", SIZES),
        "Sports Watch": Kind(19, 420, "running|gift",
            "Digital, Step-Counting, Heart-Rate, GPS, Triathlon, Solar GPS"),
        "Yoga Mat": Kind(12, 150, "home-gym",
            "Foam, Travel, Non-Slip, Cork, Natural Rubber, Extra-Long Studio"),
        "Dumbbells": Kind(14, 340, "home-gym",
            "Vinyl 2 kg, Neoprene 4 kg, Hex 8 kg, Cast-Iron 15 kg, Chrome 20 kg, Adjustable 32 kg"),
    },
    "garden": {
        "Spade": Kind(9, 130, "outdoor|digging",
            "Folding, Border, Carbon Steel, Stainless, Forged Ash-Handled, Bronze"),
        "Planter": Kind(7, 190, "outdoor",
            "Recycled Plastic, Terracotta, Zinc, Glazed, Cedar, Cast Stone", PALE_COLOURS),
        "Hose": Kind(11, 170, "outdoor|watering",
            "Coil 10 m, Soaker 15 m, Expanding 20 m, Kink-Free 30 m, Reel 40 m, Retractable 40 m"),
        "Pruning Shears": Kind(7, 140, "outdoor|cutting",
            "Mini, Anvil, Bypass, Ratchet, Forged, Cordless"),
        "Compost Bin": Kind(10, 220, "outdoor",
            "Pop-Up, Wire, Recycled Plastic, Slatted Wood, Tumbling, Insulated"),
    },
    "kitchen": {
        "Frying Pan": Kind(11, 230, "cooking",
            "Aluminium, Non-Stick, Cast-Iron, Carbon Steel, Five-Ply, Copper"),
        "Chef's Knife": Kind(9, 260, "cooking|gift",
            "Everyday, Stainless, Ceramic, Full-Tang, Forged, Damascus"),
        "Stockpot": Kind(14, 280, "cooking",
            "Aluminium, Enamel, Stainless, Tri-Ply, Cast-Iron, Copper"),
        "Coffee Maker": Kind(12, 390, "appliance",
            "Pour-Over, Stovetop, Filter, Thermal Filter, Grind-and-Brew, Espresso"),
        "Kettle": Kind(13, 190, "appliance",
            "Travel, Compact, Glass, Stainless, Variable-Heat, Gooseneck", PALE_COLOURS),
    },
    "office": {
        "Desk": Kind(35, 640, "furniture",
            "Lap, Folding, Compact, Corner, Solid Oak, Electric Standing"),
        "Chair": Kind(29, 580, "furniture",
            "Folding, Swivel, Mesh, High-Back, Ergonomic, Leather Executive", COLOURS),
        "Monitor": Kind(49, 690, "computer",
            "Mini 7-Inch, Portable 14-Inch, 24-Inch, 27-Inch, 27-Inch 4K, 38-Inch Curved"),
        "Keyboard": Kind(17, 320, "computer",
            "Wired, Wireless, Backlit, Mechanical, Aluminium Mechanical, Split Ergonomic"),
        "Desk Lamp": Kind(16, 300, "lighting",
            "Clip-On, LED, Swing-Arm, Daylight, Architect's, Solid Brass"),
    },
    "pantry": {
        "Pasta": Kind(1.5, 16, "food|vegan",
            "Penne, Wholewheat, Chickpea, Bronze-Cut, Porcini, Black Truffle"),
        "Tomato Sauce": Kind(1.8, 15, "food|vegan",
            "Plain, Basil, Arrabbiata, Roasted Garlic, Slow-Cooked Heirloom, Truffle"),
        "Olive Oil": Kind(2.8, 34, "food|vegan",
            "Spray, Mild, Extra Virgin, Lemon-Infused, Early Harvest, Single-Estate"),
        "Oats": Kind(1.5, 14, "food|vegan|breakfast",
            "Quick, Rolled, Steel-Cut, Gluten-Free, Sprouted, Stone-Milled Heritage"),
        "Honey": Kind(2.5, 38, "food|breakfast|sugar",
            "Blossom, Clover, Acacia, Heather, Raw Comb, Manuka"),
    },
    "snacks": {
        "Chocolate": Kind(1.5, 32, "food|sugar|gift",
            "Milk, Hazelnut, Sea Salt Dark, Single-Origin, Assorted Praline, Gift Box Truffle"),
        "Cookies": Kind(1.5, 24, "food|sugar",
            "Ginger, Oat and Raisin, Chocolate Chip, All-Butter, Pistachio, Gift Tin"),
        "Fudge": Kind(2, 22, "food|sugar|gift",
            "Vanilla, Chocolate, Salted Caramel, Maple Pecan, Clotted Cream, Gift Box"),
        "Nuts": Kind(2, 28, "food|vegan",
            "Salted Mixed, Smoked Mixed, Roasted Cashew, Shelled Pistachio, Macadamia, Truffle Mixed"),
        "Crackers": Kind(1.5, 18, "food",
            "Water, Rye, Seeded, Rosemary Sourdough, Aged Cheese, Cheeseboard Selection"),
    },
    "tools": {
        "Drill": Kind(19, 340, "diy|power-tool",
            "Hand, Corded, Cordless 12 V, Cordless 18 V, Brushless Combi, Rotary Hammer"),
        "Bit Set": Kind(9, 160, "diy",
            "10-Piece, 25-Piece, Masonry, Titanium-Coated, Cobalt, 120-Piece Carbide"),
        "Saw": Kind(11, 380, "diy|cutting",
            "Coping, Panel, Japanese Pull, Reciprocating, Circular, Sliding Mitre"),
        "Sander": Kind(12, 290, "diy",
            "Hand, Detail, Sheet, Random Orbit, Belt, Brushless Dust-Free"),
        "Toolbox": Kind(10, 250, "diy|storage",
            "Compact, Canvas, Cantilever, Steel, Stacking, Rolling", COLOURS),
    },
}
# fmt: on

# Kinds in the order that a shopper looks for them. Many cross categories, which is what shows that one
# visitor's budgets differ.
MISSIONS: tuple[tuple[str, ...], ...] = (
    ("Tent", "Sleeping Bag", "Stove", "Sleeping Mat"),
    ("Backpack", "Boots", "Jacket", "Nuts"),
    ("Sleeping Mat", "Backpack", "Hot Chocolate", "Mug"),
    ("Turntable", "Amplifier", "Speaker", "Headphones"),
    ("Headphones", "Earbuds", "Speaker"),
    ("Duvet", "Pillow", "Sheet Set", "Mattress Topper"),
    ("Mattress Topper", "Blanket", "Hot Chocolate", "Cookies"),
    ("Shirt", "Trousers", "Sweater", "Jacket"),
    ("Coffee Maker", "Coffee Beans", "Syrup", "Mug"),
    ("Kettle", "Tea", "Honey", "Oats"),
    ("Running Shoes", "Running Jacket", "Sports Watch", "Earbuds"),
    ("Yoga Mat", "Dumbbells", "Oats", "Nuts"),
    ("Spade", "Planter", "Hose", "Compost Bin"),
    ("Pruning Shears", "Compost Bin", "Boots"),
    ("Frying Pan", "Chef's Knife", "Stockpot", "Olive Oil"),
    ("Pasta", "Tomato Sauce", "Olive Oil", "Crackers"),
    ("Desk", "Chair", "Desk Lamp"),
    ("Monitor", "Keyboard", "Headphones"),
    ("Chocolate", "Fudge", "Cookies", "Tea"),
    ("Crackers", "Nuts", "Chocolate"),
    ("Drill", "Bit Set", "Toolbox"),
    ("Saw", "Sander", "Planter"),
)

# Nobody comes for these. They are bought with one of the kinds in `GOES_WITH`, in the style that suits its price.
# fmt: off
ACCESSORIES: dict[str, Kind] = {
    "Audio Cable": Kind(4, 34, "music", "Basic, Braided"),
    "Belt": Kind(6, 45, "gift", "Webbing, Leather"),
    "Descaler": Kind(3, 16, "cleaning", "Powder, Liquid"),
    "Gas Cartridge": Kind(4, 17, "outdoor|cooking", "Butane, Winter-Mix"),
    "Gloves": Kind(3, 28, "outdoor", "Cotton, Goatskin"),
    "Goggles": Kind(4, 24, "diy", "Clear, Anti-Fog"),
    "Light Bulb": Kind(3, 19, "lighting", "Warm White, Dimmable"),
    "Mouse": Kind(7, 59, "computer", "Wired, Ergonomic"),
    "Pillowcase": Kind(4, 38, "sleep|washable", "Cotton, Silk"),
    "Sharpener": Kind(6, 48, "cooking", "Pull-Through, Whetstone"),
    "Socks": Kind(3, 21, "washable", "Cotton, Merino"),
    "Spatula": Kind(3, 18, "cooking", "Nylon, Olive-Wood"),
    "Spray Nozzle": Kind(4, 27, "outdoor|watering", "Twist, Brass"),
    "Tent Pegs": Kind(4, 29, "outdoor", "Steel, Titanium"),
    "Water Bottle": Kind(5, 32, "outdoor|travel", "Squeeze, Insulated"),
}
# fmt: on

GOES_WITH: dict[str, tuple[str, ...]] = {
    "Audio Cable": ("Amplifier", "Headphones", "Speaker", "Turntable"),
    "Belt": ("Trousers",),
    "Descaler": ("Coffee Maker", "Kettle"),
    "Gas Cartridge": ("Stove",),
    "Gloves": ("Pruning Shears", "Spade"),
    "Goggles": ("Drill", "Sander", "Saw"),
    "Light Bulb": ("Desk Lamp",),
    "Mouse": ("Keyboard", "Monitor"),
    "Pillowcase": ("Duvet", "Pillow"),
    "Sharpener": ("Chef's Knife",),
    "Socks": ("Boots", "Running Shoes"),
    "Spatula": ("Frying Pan",),
    "Spray Nozzle": ("Hose",),
    "Tent Pegs": ("Tent",),
    "Water Bottle": ("Backpack", "Dumbbells", "Yoga Mat"),
}

# What runs out. A returning customer keeps to one product of each kind in one of these lists.
STAPLES: tuple[tuple[str, ...], ...] = (
    ("Coffee Beans", "Syrup", "Cookies"),
    ("Tea", "Honey", "Oats"),
    ("Pasta", "Tomato Sauce", "Olive Oil"),
    ("Crackers", "Nuts", "Chocolate"),
)
