import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamstylo.errors import UserError
from streamstylo.store.memory import MemoryStore
from streamstylo.store.rocks import FORMAT_KEY, RocksStore
from streamstylo.store.spilling import SpillingStore
from streamstylo.store.transaction import Transaction

keys = st.sampled_from([b"Aa", b"Ab", b"Aa\x00", b"B"])
steps = st.one_of(
    st.tuples(st.sampled_from(["put", "defer"]), keys, st.binary(max_size=3)),
    st.tuples(st.just("put"), keys, st.none()),
    st.tuples(st.sampled_from(["checkpoint", "evict", "crash"]), st.none(), st.none()),
)


@given(st.lists(steps, max_size=30))
def test_it_behaves_as_a_dictionary_of_which_a_crash_leaves_the_last_checkpoint(tmp_path_factory, steps):
    store = RocksStore(tmp_path_factory.mktemp("db"), durable=False)
    now, durable, written = {}, {}, {}
    for step, key, value in steps:
        if step == "put":
            store.commit({key: value}, {})
            now[key] = durable[key] = value
        elif step == "defer":
            store.commit({}, {key: value})
            now[key] = value
        elif step == "crash":
            store.roll_back()
            now, durable = dict.fromkeys(now) | written, dict(written)
        else:
            store.checkpoint(*[0] * (step == "evict"))
            durable = dict(now if step == "evict" else durable)
            written = dict(durable)
        assert {key: store.get(key) for key in now} == now
    store.close()


@given(st.lists(steps.filter(lambda step: step[1]), max_size=30), st.integers(0, 800))
def test_rows_that_spill_to_disk_read_as_before(steps, max_bytes):
    store, now = SpillingStore(max_bytes), {}
    for step, key, value in steps:
        store.commit(*([{key: value}, {}] if step == "put" else [{}, {key: value}]))
        now[key] = value
        assert {key: store.get(key) for key in now} == now
        assert sum(map(len, store.rows.values())) <= max_bytes
    store.close()


@pytest.mark.parametrize("on_disk", [False, True])
def test_expired_rows_come_oldest_first_and_in_portions(tmp_path, on_disk):
    store = RocksStore(tmp_path) if on_disk else MemoryStore()

    def transact(change):
        result = change(rows := Transaction(store))
        store.commit(*rows.changes())
        return result

    transact(lambda rows: [rows.index_expiry(table + b"%d" % n, 10 - n) for n in range(10) for table in (b"A", b"B")])
    if on_disk:
        store.checkpoint()
    transact(lambda rows: rows.index_expiry(b"A8", 2, present=False))
    portions = [transact(lambda rows: rows.expired(b"A", 7, 3)) for _ in range(3)]
    assert portions == [[b"A9", b"A7", b"A6"], [b"A5", b"A4"], []]


def test_a_dropped_transaction_leaves_the_store_as_it_was():
    store, first = MemoryStore(), Transaction(MemoryStore())
    first.put(b"A", [1])
    store.commit(*first.changes())
    Transaction(store).get(b"A", list).append(2)
    assert Transaction(store).get(b"A", list) == [1]


def test_a_newer_format_is_refused_by_name(tmp_path):
    store = RocksStore(tmp_path)
    store.commit({FORMAT_KEY: b"9"}, {})
    store.checkpoint()
    store.close()
    with pytest.raises(UserError, match="has format 9; this release reads up to 2"):
        RocksStore(tmp_path)
