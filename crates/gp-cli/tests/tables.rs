//! The table reader and writer, on files as people save them.

use std::io::Cursor;

use gp_cli::error::Result;
use gp_cli::table::{DateOrder, Decimal, Kind, Spelling, Table};

fn open(bytes: impl Into<Vec<u8>>) -> Result<Table> {
    Table::from_reader("t.csv", Cursor::new(bytes.into()), &["y"], Spelling::default())
}

fn read_y(bytes: impl Into<Vec<u8>>) -> Result<Vec<f64>> {
    let table = open(bytes)?;
    let (column, mut values) = (table.header().column("y")?, Vec::new());
    table.for_each_block(|block| block.numbers(column).map(|numbers| values.extend(numbers)))?;
    Ok(values)
}

#[test]
fn every_form_of_a_table_reads_the_same() {
    let clean = "name,y\na,1234.5\nb,-0.25\n";
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{clean}").encode_utf16().flat_map(order).collect()
    };
    let texts = [
        clean,
        "\u{feff}y,name\r\n1234.5,a\r\n-0.25,\"b\"\r\n",
        "name,y\ra,1234.5\rb,-0.25",
        "name;y\na, b;1234,5\nb;-0,25\n",
        "sep=;\nname;y\na;1.234,5\nb;−0,25\n",
        "name\ty\na\t1 234.5\nb\t-2.5e-1\n",
        "name,y\n\"a,\n\"\"b\"\"\",\"1,234.5\"\n5\" nail,-.25\n",
        " Name , \"Y\" ,\n a , 1234.5 ,\n b , -0.25 ,\n",
        "Results, 2024\ny\n\nname,y\n\na,1234.5\n,\nb,-0.25\n\n\n",
    ];
    let binary: [Vec<u8>; 3] = [
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        b"name,y\nZ\xfcrich,1234.5\nb,-0.25\n".into(),
    ];
    for bytes in texts.map(Vec::from).into_iter().chain(binary) {
        assert_eq!(read_y(bytes.clone()).unwrap(), [1234.5, -0.25], "{}", bytes.escape_ascii());
    }
}

#[test]
fn rows_and_lines_survive_the_ends_of_blocks() {
    let values: Vec<f64> = (0..60_000).map(|i| f64::from(i).sin() * 1e3).collect();
    let row = |(i, y): (usize, &f64)| {
        format!("{},{y}\r\n", if i % 3 == 0 { "\"two,\nlines\"" } else { "plain" })
    };
    let text = format!("name,y\r\n{}", values.iter().enumerate().map(row).collect::<String>());
    assert_eq!(read_y(text.clone()).unwrap(), values);
    assert_eq!(open(text.clone()).unwrap().read_all().unwrap().numbers(1).unwrap(), values);
    assert!(
        read_y(text + "last,x\r\n").unwrap_err().to_string().contains("line 80002, column `y`")
    );
}

#[test]
fn what_is_wrong_or_in_doubt_is_refused_with_its_place() {
    for (text, message) in [
        ("x,y\r\n1,2\r\n\r\n3,4o\r\n", "t.csv, line 4, column `y`: `4o` is not a number"),
        ("x,y\n1,2\n2,3\n3,5\n4,7\n5,8\n\nlag,y,note\n1,1,a\n", "line 8: the header on line 1"),
        ("x,y\n1,NA\n", "line 2, column `y`: the value is missing"),
        ("x,y\n1,1e999\n", "is not finite"),
        ("x,y\n1,01/02/2024\n", "day and month"),
        ("x,y\n1,13/01/2024\n2,01/14/2024\n3,01/02/2024\n", "line 4, column `y`: `01/02/2024`"),
        ("x,y\n1,31/01/24\n", "short year"),
        ("x,y\n1,31-Jan-24\n", "short year"),
        ("x,y\n1,2023-02-30\n", "not in the calendar"),
        ("x,y\n1,2024-01-01\n2,45123\n3,2024-01-03\n", "line 3, column `y`: the column mixes"),
        ("x\ty\n1\t1,234\n", "--decimal"),
        ("x;y\n1;1,5\n2;1.234\n", "line 3, column `y`"),
        ("x;y\n1;950\n2;1.234\n", "line 3, column `y`: `1.234` has a comma or point"),
        ("x;y\n1,5;970\n2,5;1,010\n", "line 3, column `y`: `1,010` has a comma or point"),
        ("x;y\n1.5;970\n2.5;1.010\n", "line 3, column `y`: `1.010` has a comma or point"),
        ("a,b,c,y\n1.5,\"3,4\",\"5,6\",\"1,010\"\n", "`1,010` has a comma or point"),
        ("x,y\n1,12:30\n", "a time with no date"),
        ("x,y\n1,12%\n", "remove any unit"),
        ("x,y\n1,2,5\n", "line 2: the header on line 1 has 2 columns, but this row has 3"),
        ("x,y\n1,2\n3\n", "line 3: the header"),
        ("y,x\n1,\"a\n2,b\n", "line 2: a quote is opened and never closed"),
        ("x,y\na,1\nb,2\nTotal,3\n", "line 4, column `x`: this row looks like a total"),
        ("x,y\na,1\nSum:,1\nprovisional,\n", "line 3, column `x`: this row looks like a total"),
        ("y,y\n1,2\n", "columns 1 and 2 are both `y`"),
        ("a;b\n1;2\n", "no column `y`; the columns are `a`, `b`"),
        ("\n\n", "has no rows"),
        ("PK\x03\x04\0\0\0\0", "not a text table"),
        (&format!("y\n1\n{}", "9".repeat(17 << 20)), "line 3: the row is longer than 16 MiB"),
        (&format!("y{}\n", ",x".repeat(100_000)), "more than 100000 columns"),
    ] {
        let error = read_y(text).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    let spelling = Spelling { decimal: Some(Decimal::Comma), dates: Some(DateOrder::MonthFirst) };
    let text = &b"x\ty\n01/02/1970\t1,234\n"[..];
    let told = Table::from_reader("t.csv", text, &["y"], spelling).unwrap().read_all().unwrap();
    assert_eq!(
        [0, 1].map(|column| told.numbers(column).unwrap()[0]),
        [1970.0 + 1.0 / 365.2425, 1.234]
    );
}

#[test]
fn a_lone_separator_is_read_once_the_user_or_the_column_settles_it() -> Result<()> {
    assert_eq!(read_y("x,y\n1,\"1,234\"\n2,\"1,234,567\"\n")?, [1234.0, 1_234_567.0]);
    assert_eq!(read_y("x;y\n1;-1.234\n2;2.000,5\n")?, [-1234.0, 2000.5]);
    for (decimal, expected) in
        [(Decimal::Point, [1234.0, 1.234]), (Decimal::Comma, [1.234, 1234.0])]
    {
        let told = Spelling { decimal: Some(decimal), dates: None };
        let table = Table::from_reader("t.csv", &b"x;y\n1;1,234\n2;1.234\n"[..], &["y"], told)?;
        assert_eq!(table.read_all()?.numbers(1)?, expected);
    }
    Ok(())
}

#[test]
fn dates_are_years() {
    let text = "y\n1970-01-01\n1971-01\n1971/1/1\n1970-01-01 12:00\n1970-01-01T14:00:00+02:00\n1969-12-31T00:00Z\n";
    let expected = [0.0, 365.0, 365.0, 0.5, 0.5, -1.0].map(|days| 1970.0 + days / 365.2425);
    assert_eq!(read_y(text).unwrap(), expected);
    let expected = read_y("y\n2024-02-01\n2024-03-25 15:30\n").unwrap();
    for text in [
        "01/02/2024\n25/03/2024 15:30",
        "1.2.2024\n25.3.2024 15:30:00",
        "2/1/2024\n3/25/2024 3:30 PM",
        "Feb 2024\n25-Mar-2024 15:30:00.000",
        "1 February 2024\n\"March 25, 2024 3:30:00 pm\"",
        "\"Thursday, February 1, 2024\"\nMon 25 Mar 2024 15:30",
        "2024/02\n2024.03.25 15:30",
    ] {
        assert_eq!(read_y(format!("y\n{text}\n")).unwrap(), expected, "{text}");
    }
}

#[test]
fn a_column_is_what_most_of_its_cells_are() -> Result<()> {
    let mut block =
        open("y,typo,text,date,none\n1,1,a,2024-01-01,\nNA,2,7,2024-01-02,\n3,3x,c,,NA\n")?
            .read_all()?;
    assert_eq!(
        [0, 1, 2, 3, 4].map(|column| block.kind(column)),
        [Kind::Number, Kind::Number, Kind::Text, Kind::Date, Kind::Empty]
    );
    let units = open("y,a,b,c,d,e\n$5,-12%,2.4 km,10-20,1st,#1\n$7.5,NA,3 km,20-30,2nd,#2\n")?
        .read_all()?;
    assert_eq!([0, 1, 2].map(|column| units.kind(column)), [Kind::Number; 3]);
    assert_eq!([3, 4, 5].map(|column| units.kind(column)), [Kind::Text; 3]);
    let strays = open("y,id\ntbd,1A\n2%,2A\n3%,3B\n")?.read_all()?;
    assert_eq!([0, 1].map(|column| strays.kind(column)), [Kind::Number, Kind::Text]);
    let y = block.numbers_or_missing(0)?;
    assert_eq!(block.retain(|row| !y[row].is_nan()), 1);
    assert_eq!((block.numbers(0)?, block.line(1)), (vec![1.0, 3.0], 4));
    Ok(())
}
