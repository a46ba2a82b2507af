"""The product exports and feeds that are known, as data. `readers/products.py` interprets them.

Besides the item fields, their roles are:

    other_id                 another name by which a log may know the row
    product                  a key that all rows of one product share
    parent, children         a row's product, or its variants, by their ids
    product_image            shown where a variant has no `image` of its own
    options                  a variant's size or colour, which an order's line adds to the title
    attributes               `key=value` pairs, which may hold the brand
    sale_price, surcharge, discount, percent_off, sale_from, sale_until, sale_period, currency
"""

from dataclasses import dataclass, field, fields

from .header import EMPTY, FILLED, Platform, Rule

_TEXTS = ("title", "category", "brand", "description", "tags", "image", "url")


@dataclass(frozen=True, kw_only=True)
class ProductExport(Platform):
    # In rules, `false` stands for any way to say no, and for a number up to 0.
    off_sale: Rule = field(default_factory=dict)  # a product takes its variants with it
    without_page: Rule = field(default_factory=dict)  # it is sold through its product, and not shown itself
    sold_without_stock: Rule = field(default_factory=dict)
    variant_rows: Rule = field(default_factory=dict)  # among those of one `product`; others only add images
    translations: Rule = field(default_factory=dict)  # rows that repeat an item for another store
    discount_in_percent: Rule = field(default_factory=dict)
    sale_price_in_percent: Rule = field(default_factory=dict)
    inherited: tuple[str, ...] = _TEXTS  # the roles that a variant takes from its product where it has none
    shows_products: bool = False  # a product with variants is an item itself
    takes_general_names: bool = False  # people write these files, and add columns of their own
    list_separator: str = ""  # between the categories or images of one cell; a backslash escapes it
    level_separators: tuple[str, ...] = (">",)  # the first that a category has
    no_categories: tuple[str, ...] = ()  # roots and placeholders
    image_folder: str = ""  # where an image is that has only a file name
    escapes_line_breaks: bool = False

    @property
    def rules(self) -> dict[str, Rule]:
        return {each.name: getattr(self, each.name) for each in fields(self) if each.type is Rule}


SHOPIFY = ProductExport(
    name="Shopify",
    headers=(
        ("Handle", "Variant SKU|Variant Price|Body (HTML)|Option1 Value|Image Src"),
        ("URL handle", "SKU|Price|Option1 value"),
    ),
    columns={
        "item": "Variant SKU|SKU",
        "other_id": "Variant ID|ID|Variant Barcode|Barcode",
        "product": "Handle|URL handle",
        "options": "Option1 Value|Option2 Value|Option3 Value",
        "title": "Title",
        "description": "Body (HTML)|Description",
        "brand": "Vendor",
        "category": "Product Category|Standardized Product Type|Type|Custom Product Type|Product Type"
        "|Google Shopping / Google Product Category",
        "tags": "Tags",
        "price": "Variant Price|Price",
        "regular_price": "Variant Compare At Price|Compare-at price",
        "available": "Variant Inventory Qty|Inventory quantity",
        "image": "Variant Image|Variant image URL",
        "product_image": "Image Src|Product image URL",
    },
    variant_rows={"Variant SKU|SKU|Variant Price|Price|Option1 Value": [FILLED]},
    off_sale={"Published|Published on online store": ["false"], "Status": ["draft", "archived", "unlisted"]},
    sold_without_stock={
        "Variant Inventory Tracker|Inventory tracker": [EMPTY],
        "Variant Inventory Policy|Continue selling when out of stock": ["continue", "true"],
    },
    inherited=tuple(role for role in _TEXTS if role != "image"),
    no_categories=("Uncategorized",),
)

WOOCOMMERCE = ProductExport(
    name="WooCommerce",
    headers=(
        ("ID|SKU", "Visibility in catalog|Is featured?"),
        ("ID|SKU", "Type", "Regular price", "Published|Parent"),
    ),
    columns={
        "item": "SKU|ID",
        "other_id": "ID",
        "parent": "Parent",
        "title": "Name",
        "description": "Description|Short description",
        "brand": "Brands",
        "category": "Categories",
        "tags": "Tags",
        "price": "Regular price",
        "sale_price": "Sale price",
        "sale_from": "Date sale price starts",
        "sale_until": "Date sale price ends",
        "available": "In stock?",
        "image": "Images",
    },
    off_sale={
        "Published": ["false", "2", "draft", "private", "pending"],
        "Visibility in catalog": ["hidden"],
    },
    escapes_line_breaks=True,
    list_separator=",",
    no_categories=("Uncategorized",),
)

MAGENTO = ProductExport(
    name="Magento",
    headers=(("sku", "store_view_code|attribute_set_code|product_online|configurable_variations"),),
    columns={
        "item": "sku",
        "children": "configurable_variations",
        "title": "name",
        "description": "description|short_description",
        "brand": "manufacturer",
        "attributes": "additional_attributes",
        "category": "categories",
        "price": "price",
        "sale_price": "special_price",
        "sale_from": "special_price_from_date|special_from_date",
        "sale_until": "special_price_to_date|special_to_date",
        "available": "is_in_stock",
        "image": "base_image|small_image|thumbnail_image",
    },
    off_sale={"product_online": ["false", "2"]},
    without_page={"visibility": ["notvisibleindividually", "1"]},
    translations={"store_view_code": [FILLED]},
    sale_price_in_percent={"product_type": ["bundle"]},
    shows_products=True,
    list_separator=",",
    level_separators=("/",),
    no_categories=("Default Category", "Root Catalog"),
    image_folder="/media/catalog/product/",
)

WIX = ProductExport(
    name="Wix",
    headers=(("handleId|handle", "fieldType"),),
    columns={
        "item": "sku",
        "product": "handleId|handle",
        "title": "name",
        "description": "description|plainDescription",
        "brand": "brand",
        "category": "collection",
        "price": "price",
        "regular_price": "strikethroughPrice",
        "surcharge": "surcharge",
        "discount": "discountValue",
        "available": "inventory",
        "image": "productImageUrl",
    },
    variant_rows={"fieldType": ["variant"]},
    off_sale={"visible": ["false"]},
    discount_in_percent={"discountMode": ["percent"]},
    inherited=(*_TEXTS, "item", "price", "discount", "available"),
    list_separator=";",
    image_folder="https://static.wixstatic.com/media/",
)

_PRESTASHOP_PRICES = (
    "Price tax included|Price (tax incl.)|Final price|Price tax excluded|Price (tax excl.)"
    "|Price tax excluded or Price tax included|Base price"
)
PRESTASHOP = ProductExport(
    name="PrestaShop",
    headers=(
        ("Product ID|ID|Reference", "Active (0/1)"),
        ("Product ID|ID", "Reference", _PRESTASHOP_PRICES),
    ),
    columns={
        "item": "Product ID|ID|Reference",
        "other_id": "Reference",
        "title": "Name",
        "description": "Description|Summary|Short description",
        "brand": "Brand|Manufacturer",
        "category": "Categories|Category",
        "tags": "Tags",
        "price": _PRESTASHOP_PRICES + "|Price",
        "discount": "Discount amount",
        "percent_off": "Discount percent",
        "sale_from": "Discount from",
        "sale_until": "Discount to",
        "available": "Quantity",
        "image": "Image URLs|Image",
    },
    off_sale={"Active|Status|Available for order": ["false"], "Visibility": ["none"]},
    sold_without_stock={"Out of stock action|Action when out of stock|Out of stock": ["1"]},
    list_separator=",",
    level_separators=(">", "/"),
    no_categories=("Home",),
)

MERCHANT = ProductExport(
    name="Google Merchant or Meta",
    headers=(
        ("id", "availability", "title|price|link"),
        ("id", "image_link|item_group_id|google_product_category|sale_price_effective_date"),
    ),
    columns={
        "item": "item_id|id",
        "group": "item_group_id",
        "title": "title",
        "description": "description|summary|content",
        "brand": "brand",
        "category": "product_type|google_product_category|fb_product_category",
        "tags": "product_tags*",
        "price": "price",
        "sale_price": "sale_price",
        "sale_period": "sale_price_effective_date",
        "available": "availability",
        "image": "image_link",
        "url": "link",
    },
    off_sale={"status": ["archived"], "visibility": ["staging", "hidden"]},
    takes_general_names=True,
    level_separators=(">", "›", "»", " / ", "|"),
)

PRODUCT_EXPORTS = (SHOPIFY, WIX, WOOCOMMERCE, MAGENTO, PRESTASHOP, MERCHANT)
# Any other items file, whose columns go by the names in `FIELDS`.
GENERAL = ProductExport(name="", headers=(), columns={}, takes_general_names=True)
