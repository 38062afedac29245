//! Sorts the words of an English schedule into its parts. A word that fits no part is refused, not skipped.

use jiff::civil::{Date, Time, Weekday};

use super::{
    Refusal, refuse,
    words::{self, Length},
};

pub(super) const EXAMPLES: &str = "Write it like \"in 20 minutes\", \"tomorrow at 7:30pm\", \"2027-02-03 08:00\", \
    \"every 2 hours\", \"every weekday at 9am\" or \"0 9 * * 1-5\".";
/// As a day of the month, or as which of a month's Fridays.
pub(super) const LAST: i8 = -1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Half {
    Am,
    Pm,
    /// `pm`, but the small hours would belong to the next day.
    Night,
}

/// A time as it was written. What it means may depend on later words, such as "in the evening".
#[derive(Clone, Copy, Debug)]
struct Clock {
    hour: i8,
    minute: i8,
    second: i8,
    half: Option<Half>,
    /// A lone digit, such as the 5 of "at 5".
    bare: bool,
}

#[derive(Debug, Default)]
pub(super) struct Parts {
    pub repeats: bool,
    /// The 2 hours of "every 2 hours".
    pub period: Option<Length>,
    /// The 2 hours of "in 2 hours".
    pub delay: Option<Length>,
    pub times: Vec<Time>,
    /// The two times are a range.
    pub between: bool,
    pub weekdays: Vec<Weekday>,
    /// Days of the month or, with a weekday, which of them in the month.
    pub days: Vec<i8>,
    pub month: Option<i8>,
    pub year: Option<i16>,
    /// 0 is today.
    pub days_ahead: Option<i64>,
    pub next: bool,
    pub midnight: bool,
    clocks: Vec<Clock>,
    half: Option<Half>,
    /// Whether "in" or "from now" was said.
    relative: bool,
}

pub(super) fn read(text: &str) -> Result<Parts, Refusal> {
    let (words, mut parts) = (words::split(text), Parts::default());
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let mut at = 0;
    while at < words.len() {
        at += parts.take(&words[at..], at.checked_sub(1).map_or("", |before| words[before]))?;
    }
    if parts.delay.is_some() && !parts.relative {
        return refuse(format!(
            "{text:?} could be once or repeated\n  Write \"in {text}\" or \"every {text}\"."
        ));
    }
    parts.times = parts.clocks.iter().map(|clock| clock.time(parts.half)).collect::<Result<_, _>>()?;
    Ok(parts)
}

impl Parts {
    /// Reads what `words` begin with, and returns how many that took.
    fn take(&mut self, words: &[&str], before: &str) -> Result<usize, Refusal> {
        let word = |index: usize| words.get(index).copied().unwrap_or_default();
        let (this, next) = (word(0), word(1));
        let every = matches!(before, "every" | "each");
        if let Some(length) = words::length(this, next).filter(|_| before != "at") {
            self.lengthen(length, every);
            return Ok(2);
        }
        if every && let Some(length) = words::length("1", this).filter(|_| words::weekday(next).is_none()) {
            self.lengthen(length, true);
            return Ok(1);
        }
        if let Some((first, plural)) = words::weekday(this) {
            self.repeats |= plural;
            let last = words::weekday(word(2)).filter(|_| matches!(next, "to" | "through"));
            let count = last.map_or(0, |(last, _)| first.until(last).unsigned_abs());
            self.weekdays.extend(first.cycle_forward().take(usize::from(count) + 1));
            return Ok(if last.is_some() { 3 } else { 1 });
        }
        if let Some(month) = words::month(this) {
            once(&mut self.month, month, "month")?;
            return Ok(1);
        }
        if let Some(nth) = words::ordinal(this) {
            self.days.push(nth);
            return Ok(1);
        }
        if words::number(this).is_some() || this.starts_with(|first: char| first.is_ascii_digit()) {
            return self.take_number(this, next, before);
        }
        match this {
            "every" | "each" => self.repeats = true,
            "in" | "after" | "later" => self.relative = true,
            "other" if every && words::weekday(next).is_some() => {
                self.lengthen(Length { days: 14, ..Length::default() }, true)
            }
            "weekday" | "weekdays" | "weekend" | "weekends" => {
                let (first, count) =
                    if this.contains("end") { (Weekday::Saturday, 2) } else { (Weekday::Monday, 5) };
                self.weekdays.extend(first.cycle_forward().take(count));
                self.repeats |= this.ends_with('s');
            }
            "today" => once(&mut self.days_ahead, 0, "day")?,
            "tonight" => {
                once(&mut self.days_ahead, 0, "day")?;
                self.half = Some(Half::Night);
            }
            "tomorrow" => once(&mut self.days_ahead, 1, "day")?,
            "overmorrow" => once(&mut self.days_ahead, 2, "day")?,
            "morning" | "afternoon" | "evening" | "night" => {
                let half = match this {
                    "morning" => Half::Am,
                    "afternoon" => Half::Pm,
                    _ => Half::Night,
                };
                once(&mut self.half, half, "part of the day")?;
                self.days_ahead = self.days_ahead.or((before == "this").then_some(0));
            }
            "noon" | "midday" | "midnight" => {
                self.midnight |= this == "midnight";
                let half = Some(if this == "midnight" { Half::Am } else { Half::Pm });
                self.clocks.push(Clock { hour: 12, minute: 0, second: 0, half, bare: false });
            }
            "next" if words::weekday(next).is_some() => self.next = true,
            "last" => self.days.push(LAST),
            "between" => self.between = true,
            "from" if word(2) == "to" || word(3) == "to" => {}
            "to" | "until" if !self.clocks.is_empty() => self.between = true,
            "month" if !self.days.is_empty() && matches!(before, "the" | "of") => {
                self.lengthen(Length { months: 1, ..Length::default() }, true);
            }
            "day" if !self.days.is_empty() || before == "weekend" => {}
            "at" | "@" | "on" | "the" | "of" | "and" | "&" | "this" => {}
            _ => return refuse(format!("{this:?} is not understood in a schedule\n  {EXAMPLES}")),
        }
        Ok(1)
    }

    fn lengthen(&mut self, by: Length, every: bool) {
        self.repeats |= every;
        let continues = self.period.is_some() && !self.relative && by.months == 0;
        let sum = if every || continues { &mut self.period } else { &mut self.delay }.get_or_insert_default();
        (sum.months, sum.days, sum.seconds) =
            (sum.months + by.months, sum.days + by.days, sum.seconds + by.seconds);
    }

    fn take_number(&mut self, this: &str, next: &str, before: &str) -> Result<usize, Refusal> {
        if this.contains(['/', '-']) || this.matches('.').count() > 1 {
            let date = numeric_date(this)?;
            once(&mut self.month, date.month(), "date")?;
            self.year = Some(date.year());
            self.days.push(date.day());
            return Ok(1);
        }
        let half = match next {
            "am" => Some(Half::Am),
            "pm" => Some(Half::Pm),
            _ => None,
        };
        let suffixed = matches!(next, "st" | "nd" | "rd" | "th");
        let by_a_month = words::month(before).is_some() || words::month(next).is_some() || before == "day";
        match words::number(this).filter(|_| half.is_none() && before != "at") {
            Some(year @ 1970..=9999) => once(&mut self.year, year as i16, "year")?,
            Some(day @ 1..=31) if suffixed || by_a_month && self.days.is_empty() => self.days.push(day as i8),
            Some(day) if suffixed || by_a_month && self.days.is_empty() => {
                return refuse(format!("no month has a day {day}\n  Give a day from 1 to 31."));
            }
            Some(_) if matches!(before, "every" | "each" | "in" | "after") => {
                return refuse(format!(
                    "\"{before} {this}\" lacks a unit, such as minutes or days\n  {EXAMPLES}"
                ));
            }
            _ => self.clocks.push(Clock::read(this, half)?),
        }
        Ok(1 + usize::from(suffixed || half.is_some()))
    }
}

fn once<T>(slot: &mut Option<T>, value: T, what: &str) -> Result<(), Refusal> {
    match slot.replace(value) {
        Some(_) => refuse(format!("it names more than one {what}\n  Make a schedule for each, or use cron.")),
        None => Ok(()),
    }
}

/// Year first, or in whichever order alone makes a date.
fn numeric_date(text: &str) -> Result<Date, Refusal> {
    let fields: Vec<_> = text.split(['/', '-', '.']).map(|field| field.parse::<i16>().unwrap_or(0)).collect();
    let date =
        |year, month: i16, day: i16| Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok();
    let readings = match fields[..] {
        [year @ 1970..=9999, month, day] => (date(year, month, day), None),
        [first, second, year @ 1970..=9999] => (date(year, first, second), date(year, second, first)),
        _ => return refuse(format!("{text} could be several dates\n  Write the year first: YYYY-MM-DD.")),
    };
    match readings {
        (Some(one), Some(other)) if one != other => refuse(format!(
            "{text} is ambiguous: it could be {} or {}\n  Write {one} or {other}.",
            one.strftime("%B %-d"),
            other.strftime("%-d %B")
        )),
        (Some(date), _) | (_, Some(date)) => Ok(date),
        (None, None) => refuse(format!("there is no date {text}\n  Check the month and the day.")),
    }
}

impl Clock {
    fn read(text: &str, half: Option<Half>) -> Result<Self, Refusal> {
        let field = |(index, field): (usize, &str)| {
            i8::try_from(words::number(field).filter(|_| index == 0 || field.len() == 2)?).ok()
        };
        let fields: Option<Vec<_>> = text.split([':', '.']).enumerate().map(field).collect();
        let bare = !text.contains([':', '.']) && !text.starts_with('0');
        match fields.as_deref() {
            Some(&[hour]) => Ok(Self { hour, minute: 0, second: 0, half, bare }),
            Some(&[hour, minute]) => Ok(Self { hour, minute, second: 0, half, bare }),
            Some(&[hour, minute, second]) => Ok(Self { hour, minute, second, half, bare }),
            _ => refuse(format!("{text} is not a time of day\n  Write it like 9am, 7:30pm or 19:30.")),
        }
    }

    /// With no am or pm it is on the 24-hour clock, but few who say "at 5" mean before dawn.
    fn time(self, part_of_day: Option<Half>) -> Result<Time, Refusal> {
        let Self { hour, minute, second, half, bare } = self;
        let unclear = || refuse(format!("{hour} could be {hour}am or {hour}pm\n  Write one of the two."));
        let on_the_clock = match (half.or(part_of_day), hour) {
            (None, 1..=6) if bare => return unclear(),
            (Some(Half::Night), 1..=4 | 12) => return unclear(),
            (Some(Half::Am), 13..) => {
                return refuse(format!("there is no {hour}am\n  Write {hour}:{minute:02}."));
            }
            (Some(Half::Am), 12) => 0,
            (Some(Half::Pm | Half::Night), 1..=11) => hour + 12,
            _ => hour,
        };
        Time::new(on_the_clock, minute, second, 0).or_else(|_| {
            refuse(format!("there is no time {hour}:{minute:02}\n  Give one from 00:00 to 23:59."))
        })
    }
}
