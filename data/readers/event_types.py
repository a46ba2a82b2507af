"""Other platforms' event types in our terms."""

from enum import IntEnum

from ..log import EVENT_TYPES
from .names import plain


class Kind(IntEnum):
    VIEW = EVENT_TYPES.index("view")
    CART = EVENT_TYPES.index("cart")
    PURCHASE = EVENT_TYPES.index("purchase")
    PAGE = 10  # a view if it names an item; otherwise just another page
    NOT_INTEREST = 11
    UNKNOWN = 12


_NAMES = {
    Kind.VIEW: """view views viewed click clicks clicked viewitem itemview itemviewed viewproduct productview
        productviewed productclick productclicked itemclick clickitem selectitem selectcontent viewcontent
        detail detailview detailpageview productdetail productdetailview productpageview pdpview pv quickview
        wishlist addtowishlist wishlistadd productaddedtowishlist fav favorite favourite like""",
    Kind.CART: """cart carts addtocart addedtocart addcart cartadd add addtobasket basket basketadd addtobag
        productadded productaddedtocart addproduct atc""",
    Kind.PURCHASE: """purchase purchases purchased purchasecomplete buy buys bought order orders ordered
        transaction sale ordercompleted orderplaced placedorder orderedproduct productpurchased
        checkoutcompleted ecommercepurchase conversion""",
    Kind.PAGE: "page pageview pageviewed screenview visit",
    Kind.NOT_INTEREST: """removefromcart removedfromcart removecart cartremove remove removed productremoved
        productremovedfromcart removefrombasket removefrombag removefromwishlist return returns returned
        refund refunded orderrefunded cancel canceled cancelled cancellation ordercancelled impression
        impressions viewitemlist productlistviewed viewpromotion selectpromotion viewcart cartviewed
        checkout begincheckout checkoutstarted addshippinginfo addpaymentinfo search viewsearchresults
        sessionstart firstvisit scroll userengagement login signup ignore""",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}


def kind_of(cell: str) -> Kind:
    return _KINDS.get(plain(cell), Kind.UNKNOWN) if cell.strip() else Kind.VIEW
