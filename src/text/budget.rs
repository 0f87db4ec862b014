//! Divides a reply's character budget among its parts.

/// One part's request for a share of the budget.
pub struct BudgetRequest {
    /// The part's full length in characters.
    pub full_length: usize,
    /// The part's relative share when the budget does not cover all requests. At least 1.
    pub weight: usize,
}

/// Divides `budget` characters among `requests` by weight, and returns each one's text in the order of `requests`.
/// `render(index, share)` produces the text of one request. The requests that are shortest for their weight are
/// rendered first, so that the share they leave unused goes to the others.
pub fn divide(
    mut budget: usize,
    requests: &[BudgetRequest],
    mut render: impl FnMut(usize, usize) -> String,
) -> Vec<String> {
    let mut order: Vec<_> = (0..requests.len()).collect();
    order.sort_by_key(|index| requests[*index].full_length / requests[*index].weight);
    let mut remaining_weight: usize = requests.iter().map(|request| request.weight).sum();
    let mut texts = vec![String::new(); requests.len()];
    for index in order {
        let share = budget * requests[index].weight / remaining_weight;
        texts[index] = render(index, share);
        budget = budget.saturating_sub(texts[index].chars().count());
        remaining_weight -= requests[index].weight;
    }
    texts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_one_part_leaves_goes_to_the_others_by_their_weights() {
        let requests =
            [(500, 2), (10, 5), (500, 1)].map(|(need, weight)| BudgetRequest { full_length: need, weight });
        let texts =
            divide(100, &requests, |index, budget| "x".repeat(budget.min(requests[index].full_length)));
        assert_eq!(texts.iter().map(String::len).collect::<Vec<_>>(), [60, 10, 30]);
    }
}
