from hypothesis import given
from hypothesis import strategies as st

from streamstylo.engine.account import Account
from streamstylo.state import disk
from streamstylo.state.disk import DiskStore

names = st.sampled_from(["ann", "bob", "cé", "ann\x00", "d"])
times = st.floats(0, 100)
steps = st.one_of(
    st.tuples(st.just("save"), names, times),
    st.tuples(st.just("erase"), names),
    st.tuples(st.just("idle"), times),
    st.tuples(st.sampled_from(["write", "write", "discard", "encode"])),
)


def write(store):
    store.write({})


@given(st.lists(steps, max_size=30))
def test_it_behaves_as_a_dictionary_that_is_saved_and_rolled_back(tmp_path_factory, steps):
    store = DiskStore(tmp_path_factory.mktemp("db"), durable=False)
    now, written = {}, {}
    for step, *arguments in [*steps, ("write",), ("idle", 50)]:
        if step == "save":
            name, now[arguments[0]] = arguments
            store.save(Account(name, last_seen=now[name]))
        elif step == "erase":
            store.erase(*arguments)
            now.pop(*arguments, None)
        elif step == "idle":
            idle = {name for name, time in now.items() if time < arguments[0] and name not in store.changed}
            assert set(store.idle_since(*arguments)) == idle
        elif step == "encode":
            assert len(store.encode_changes(2)) <= 2
        elif step == "write":
            write(store)
            written = dict(now)
        else:
            store.discard()
            now = dict(written)
        assert store.size == len(written)
    assert {name: store.load(name).last_seen for name in now} == now
    store.close()


def test_owners_are_read_from_disk_and_hold_no_memory(tmp_path):
    store = DiskStore(tmp_path)
    for key in range(1000):
        store.index(key, f"a{key}")
    store.unindex(7)
    write(store)
    assert (store._owners, store._accounts) == ({}, {})
    assert (store.owner_of(999), store.owner_of(7)) == ("a999", None)


def test_idle_accounts_come_in_portions_until_all_are_gone(tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "IDLE_AT_ONCE", 3)
    store = DiskStore(tmp_path)
    for number in range(10):
        store.save(Account(f"a{number}", last_seen=number))
    write(store)
    portions = []
    while idle := store.idle_since(8):
        portions.append(len(idle))
        for name in idle:
            store.erase(name)
    write(store)
    assert (portions, store.size) == ([3, 3, 2], 2)
