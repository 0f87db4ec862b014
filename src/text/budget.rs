//! Divides a reply's room among its parts.

/// Something that wants room.
pub struct BudgetRequest {
    /// How many characters all of it takes.
    pub need: usize,
    /// Its share beside the others, when they cannot all have what they need. At least 1.
    pub weight: usize,
}

/// The text of each of `claims`, which `render` makes from its index and the room that it may take.
/// The most modest are served first, so that what they leave goes to the others.
pub fn divide(
    mut room: usize,
    claims: &[BudgetRequest],
    mut render: impl FnMut(usize, usize) -> String,
) -> Vec<String> {
    let mut order: Vec<_> = (0..claims.len()).collect();
    order.sort_by_key(|index| claims[*index].need / claims[*index].weight);
    let mut weight_left: usize = claims.iter().map(|claim| claim.weight).sum();
    let mut texts = vec![String::new(); claims.len()];
    for index in order {
        texts[index] = render(index, room * claims[index].weight / weight_left);
        room = room.saturating_sub(texts[index].chars().count());
        weight_left -= claims[index].weight;
    }
    texts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_one_part_leaves_goes_to_the_others_by_their_weights() {
        let claims = [(500, 2), (10, 5), (500, 1)].map(|(need, weight)| BudgetRequest { need, weight });
        let texts = divide(100, &claims, |index, room| "x".repeat(room.min(claims[index].need)));
        assert_eq!(texts.iter().map(String::len).collect::<Vec<_>>(), [60, 10, 30]);
    }
}
