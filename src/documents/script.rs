//! Writes raised and lowered text so that `10⁶` cannot be read as `106`.

const PLAIN: &str = "0123456789+-−()";
const RAISED: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾";
const LOWERED: &str = "₀₁₂₃₄₅₆₇₈₉₊₋₋₍₎";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Script {
    #[default]
    Baseline,
    Raised,
    Lowered,
}

impl Script {
    /// The digit or sign at this height.
    pub fn character(self, c: char) -> Option<char> {
        let forms = match self {
            Self::Baseline => return Some(c),
            Self::Raised => RAISED,
            Self::Lowered => LOWERED,
        };
        forms.chars().nth(PLAIN.chars().position(|plain| plain == c)?)
    }

    /// Numbers in Unicode's small digits, and other text as `^(text)` or `_(text)`.
    pub fn write(self, text: &str) -> String {
        let core = text.trim();
        let written = core.chars().map(|c| self.character(c)).collect::<Option<String>>();
        let sign = if self == Self::Raised { '^' } else { '_' };
        text.replacen(core, &written.unwrap_or_else(|| format!("{sign}({core})")), 1)
    }
}
