//! A parsed rule, with names resolved and macros kept whole.

use std::rc::Rc;

#[derive(Debug, PartialEq)]
pub struct Expr {
    pub op: Op,
    pub args: Vec<Expr>,
}

/// `self` and `oldSelf` are the first two variables. Loop variables follow, from the outside in.
pub const OLD_SELF: usize = 1;

#[derive(Debug, PartialEq)]
pub enum Op {
    Constant(Constant),
    Variable(usize),
    /// `x.f`, `x.?f` or `has(x.f)`.
    Select(Field, Access),
    And,
    Or,
    /// `c ? a : b`
    If,
    /// Each flag tells whether that element is written `?x`.
    List(Vec<bool>),
    /// Keys and values in turn. Each flag tells whether that entry is written `?k: v`.
    Map(Vec<bool>),
    /// Takes a range, a condition and a result, and binds that many variables.
    Loop(Loop, usize),
    /// A receiver is the first argument.
    Call(Function),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Constant {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    /// As bits, so that constants have an order.
    Double(u64),
    Text(Rc<str>),
    Bytes(Rc<[u8]>),
    Duration(i64),
    Type(&'static str),
}

#[derive(Debug, PartialEq)]
pub struct Field {
    /// The key, if the operand is a map.
    pub written: Rc<str>,
    /// The property, if the operand is an object.
    pub unescaped: Rc<str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Value,
    Optional,
    Presence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loop {
    All,
    Exists,
    ExistsOne,
    /// `map`, `filter` and `transformList`.
    Collect,
    TransformMap,
    TransformMapEntry,
    SortBy,
    OptMap,
    OptFlatMap,
}

impl Expr {
    pub fn mentions(&self, variable: usize) -> bool {
        self.op == Op::Variable(variable) || self.args.iter().any(|arg| arg.mentions(variable))
    }
}

macro_rules! functions {
    ($($variant:ident $name:literal $arity:pat,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Function {
            $($variant,)*
        }

        impl Function {
            /// The count of arguments includes the receiver.
            pub fn named(name: &str, arguments: usize) -> Option<Self> {
                match (name, arguments) {
                    $(($name, $arity) => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

functions! {
    Not "!_" 1, Negate "-_" 1, Plus "_+_" 2, Minus "_-_" 2, Times "_*_" 2, Divide "_/_" 2, Modulo "_%_" 2,
    Equal "_==_" 2, NotEqual "_!=_" 2, Less "_<_" 2, LessOrEqual "_<=_" 2, Greater "_>_" 2, GreaterOrEqual "_>=_" 2,
    In "@in" 2, Index "_[_]" 2, OptionalIndex "_[?_]" 2, Size "size" 1,

    Dyn "dyn" 1, TypeOf "type" 1, ToBool "bool" 1, ToInt "int" 1, ToUint "uint" 1, ToDouble "double" 1,
    ToText "string" 1, ToBytes "bytes" 1, ToDuration "duration" 1, ToTimestamp "timestamp" 1,

    OptionalOf "optional.of" 1, OptionalOfNonZero "optional.ofNonZeroValue" 1, OptionalNone "optional.none" 0,
    HasValue "hasValue" 1, ValueOf "value" 1, OrOptional "or" 2, OrValue "orValue" 2, Unwrap "optional.unwrap" 1,

    Contains "contains" 2, StartsWith "startsWith" 2, EndsWith "endsWith" 2, Matches "matches" 2, Find "find" 2,
    FindAll "findAll" 2..=3, CharAt "charAt" 2, IndexOf "indexOf" 2..=3, LastIndexOf "lastIndexOf" 2..=3,
    LowerAscii "lowerAscii" 1, UpperAscii "upperAscii" 1, Replace "replace" 3..=4, Split "split" 2..=3,
    Substring "substring" 2..=3, Trim "trim" 1, Join "join" 1..=2, Quote "strings.quote" 1, Interpolate "format" 2,

    IsSorted "isSorted" 1, Sum "sum" 1, Min "min" 1, Max "max" 1, First "first" 1, Last "last" 1, Slice "slice" 3,
    Flatten "flatten" 1..=2, Reverse "reverse" 1, Distinct "distinct" 1, Sort "sort" 1, Range "lists.range" 1,
    SetContains "sets.contains" 2, SetEquivalent "sets.equivalent" 2, SetIntersects "sets.intersects" 2,

    Year "getFullYear" 1..=2, Month "getMonth" 1..=2, DayOfYear "getDayOfYear" 1..=2, Date "getDate" 1..=2,
    DayOfMonth "getDayOfMonth" 1..=2, DayOfWeek "getDayOfWeek" 1..=2, Hours "getHours" 1..=2,
    Minutes "getMinutes" 1..=2, Seconds "getSeconds" 1..=2, Milliseconds "getMilliseconds" 1..=2,

    ToUrl "url" 1, IsUrl "isURL" 1, Scheme "getScheme" 1, Host "getHost" 1, Hostname "getHostname" 1, Port "getPort" 1,
    EscapedPath "getEscapedPath" 1, Query "getQuery" 1,

    ToIp "ip" 1, IsIp "isIP" 1, IsCanonical "ip.isCanonical" 1, Family "family" 1, IsUnspecified "isUnspecified" 1,
    IsLoopback "isLoopback" 1, IsLinkLocalMulticast "isLinkLocalMulticast" 1, IsLinkLocalUnicast "isLinkLocalUnicast" 1,
    IsGlobalUnicast "isGlobalUnicast" 1, ToCidr "cidr" 1, IsCidr "isCIDR" 1, ContainsIp "containsIP" 2,
    ContainsCidr "containsCIDR" 2, Masked "masked" 1, PrefixLength "prefixLength" 1,

    ToQuantity "quantity" 1, IsQuantity "isQuantity" 1, Sign "sign" 1, IsInteger "isInteger" 1, AsInteger "asInteger" 1,
    AsFloat "asApproximateFloat" 1, Add "add" 2, Sub "sub" 2, IsLessThan "isLessThan" 2,
    IsGreaterThan "isGreaterThan" 2, CompareTo "compareTo" 2,

    ToSemver "semver" 1..=2, IsSemver "isSemver" 1..=2, Major "major" 1, Minor "minor" 1, Patch "patch" 1,

    NamedFormat "format.named" 1, Validate "validate" 2,
}
