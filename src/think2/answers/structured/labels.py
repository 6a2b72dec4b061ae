"""How well a label in a document, such as "Amount due", names a field, such as `total`."""

import functools
from collections.abc import Iterator

from think2.answers.structured.fields import name_words
from think2.text.words import STOP_WORDS, folded_words, stem

Label = frozenset[str]

SAME, RELATED, WITHIN = 1.0, 0.85, 0.8
"""The label says the same; nearly the same; or the same and more. Anything less does not name the field."""

# The commonest labels of business documents. Any other label is matched by its own words.
_SYNONYMS = {
    "total": "total, grand total, order total, total amount due, gross total, gross, total due, total payable,"
    " total including tax, total incl vat,"
    " total incl tax, total including vat, total inc vat, total with tax, total after tax, gesamt, gesamtbetrag,"
    " gesamtsumme, rechnungsbetrag, brutto, total ttc, totale, 合计, 总计, 合計",
    "subtotal": "subtotal, sub total, net, net total, total net, total before tax, total excl vat, total excl tax,"
    " total excluding vat, total excluding tax, total ex vat, zwischensumme, netto, nettobetrag, sous total, total ht,"
    " 小计, 小計",
    "tax": "tax, taxes, vat, gst, sales tax, total tax, tax total, total vat, vat total, mwst, mw st, ust,"
    " mehrwertsteuer, umsatzsteuer, tva, iva, 税额, 消費税",
    "due": "due, balance due, balance, payment due, payable, to pay, pay by, fällig, échéance, vencimiento",
    "date": "invoice date, issue date, date of issue, date issued, issued, dated, datum, rechnungsdatum, fecha, 日期",
    "invoice": "invoice, inv, rechnung, rechnungsnummer, facture, factura, fattura",
    "quantity": "quantity, qty, units, hours, hrs, menge, anzahl, quantité, cantidad, 数量",
    "price": "price, unit price, unit cost, price each, einzelpreis, preis, prix, precio, 单价",
    "shipping": "shipping, postage, freight, versand",
    "vendor": "vendor, seller, supplier, merchant, issuer, issued by, sold by, bill from, lieferant, fournisseur",
    "customer": "customer, client, buyer, bill to, billed to, sold to, invoice to, kunde, cliente",
    "item": "item, items, description, product, article, service, bezeichnung, désignation, descripción",
    "order": "order, purchase order, po",
}
_PHRASES = {tuple(folded_words(phrase)): name for name, said in _SYNONYMS.items() for phrase in said.split(",")}
_LONGEST_PHRASE = max(map(len, _PHRASES))
_RELATED = [{"total"}, {"due"}]
# These say what sort of value follows, and count only where nothing says more.
_GENERIC = frozenset(
    map(stem, ["amount", "value", "number", "id", "nr", "name", "date", "rate", "percent", "usd", "eur", "gbp"])
)


@functools.lru_cache(maxsize=4096)
def label_of(text: str) -> Label:
    terms = frozenset(_terms(name_words(text)))
    telling = terms - _GENERIC
    return (telling - {"invoice"}) or telling or terms


def _terms(words: list[str]) -> Iterator[str]:
    position = 0
    while position < len(words):
        for length in range(_LONGEST_PHRASE, 0, -1):
            if name := _PHRASES.get(tuple(words[position : position + length])):
                yield stem(name) if name == "date" else name
                position += length
                break
        else:
            word, position = words[position], position + 1
            if word not in STOP_WORDS and word != "no" and not word[:1].isdigit():
                yield stem(word)


def fit(label: Label, field: Label) -> float:
    if not label or not field:
        return 0.0
    if label == field:
        return SAME
    if label in _RELATED and field in _RELATED:
        return RELATED
    return WITHIN if field < label else 0.5 * len(label & field) / len(field)


def is_known(label: Label) -> bool:
    """Whether the label's meaning is known, so that another known label means something else."""
    return len(label) == 1 and label <= _SYNONYMS.keys()
