from sparring.grouping import group_by_key


def test_values_that_lie_apart_are_grouped_in_the_order_in_which_they_came():
    groups = group_by_key(zip("babb", [3, 1, 2, 3], strict=True))
    assert list(groups.items()) == [("b", [3, 2, 3]), ("a", [1])]
