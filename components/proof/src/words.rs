//! The words of a name or a sentence.

/// In lower case. They end at all that is no letter or digit, and before a capital.
pub fn words(text: &str) -> Vec<String> {
    let (mut words, mut last) = (Vec::<String>::new(), ' ');
    for next in text.chars() {
        if next.is_alphanumeric() {
            let goes_on = last.is_alphanumeric() && !(last.is_lowercase() && next.is_uppercase());
            match words.last_mut().filter(|_| goes_on) {
                Some(word) => word.extend(next.to_lowercase()),
                None => words.push(next.to_lowercase().collect()),
            }
        }
        last = next;
    }
    words
}
